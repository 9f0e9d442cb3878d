/* Where the chosen actor's time goes: its stages and its tiles. */
#include <math.h>
#include <stdio.h>

#include "tiles.h"
#include "top/draw.h"

enum { LABEL_WIDTH = 8, TIME_WIDTH = 8, WIDEST_METER = 34 };

static void draw_share(struct pen *pen, double share, enum style style)
{
    pen->column++;
    if (pen_room(pen) >= 4)
        pen_meter(pen, pen_room(pen) < WIDEST_METER ? pen_room(pen) : WIDEST_METER, share, style);
    pen_next_line(pen);
}

static void draw_efficiency(struct pen *pen, const char *unit, double achieved, double peak,
                            double percent)
{
    pen_cell(pen, -LABEL_WIDTH, FAINT, "%s", unit);
    pen_cell(pen, TIME_WIDTH, isnan(achieved) ? FAINT : STRONG, "%s",
             decimal_figure(achieved / 1e9).text);
    pen_cell(pen, -9, FAINT, " of %s", decimal_figure(peak / 1e9).text);
    draw_share(pen, percent / 100, GOOD);
}

void draw_stages(const struct frame *frame, struct area area)
{
    static const char *const names[] = { "input", "compute", "reduce", "output" };
    static const enum style styles[] = { COOL, WARNING, GOOD, ACCENT };
    rk_pipeline_stats stats = { .size = sizeof stats };
    if (frame->view->actor == NONE ||
        rk_stats_pipeline(frame->watch->sample.file, frame->view->actor, &stats) != 0) {
        struct pen pen = pen_in_frame(area, frame->boxed, "stages", NULL);
        pen_print(&pen, FAINT, "-");
        return;
    }
    char note[2 * RK_NAME_SIZE];
    double total_ns = if_fresh(frame, stats.total_ns);
    snprintf(note, sizeof note, "%s, total %s", chosen_name(frame), time_figure(total_ns).text);
    struct pen pen = pen_in_frame(area, frame->boxed, "stages", note);
    const double times[] = { stats.input_ns, stats.compute_ns, stats.reduce_ns, stats.output_ns };
    for (int at = 0; at < 4; at++) {
        double ns = if_fresh(frame, times[at]);
        pen_cell(&pen, -LABEL_WIDTH, FAINT, "%s", names[at]);
        pen_cell(&pen, TIME_WIDTH, isnan(ns) ? FAINT : PLAIN, "%s", time_figure(ns).text);
        pen.column += 9 * (pen.area.columns > 48);
        draw_share(&pen, ns / total_ns, styles[at]);
    }
    draw_efficiency(&pen, "GFLOP/s", if_fresh(frame, stats.achieved_flops), stats.theoretical_flops,
                    if_fresh(frame, stats.compute_efficiency));
    draw_efficiency(&pen, "GB/s", if_fresh(frame, stats.bytes_per_second),
                    stats.theoretical_bandwidth, if_fresh(frame, stats.memory_efficiency));
    pen_cell(&pen, -LABEL_WIDTH, FAINT, "ops/s");
    pen_cell(&pen, TIME_WIDTH, isnan(stats.operations_per_second) ? FAINT : PLAIN, "%s",
             rate_figure(if_fresh(frame, stats.operations_per_second)).text);
}

/* A column for each level. */
static void draw_tile_table(struct pen *pen, const struct tile_figures *levels)
{
    enum { HEADING_WIDTH = 11, WIDEST = 14 };
    int width = (pen->area.columns - HEADING_WIDTH) / RK_TILE_LEVELS;
    width = width < 1 ? 1 : width < WIDEST ? width : WIDEST;
    pen->column = HEADING_WIDTH;
    for (rk_tile_level level = 0; level < RK_TILE_LEVELS; level++)
        pen_cell(pen, width, ACCENT, "%s", rk_tile_level_name(level));
    for (int figure = 0; figure < TILE_FIGURES; figure++) {
        pen_next_line(pen);
        pen_cell(pen, -HEADING_WIDTH, FAINT, "%s", tile_headings[figure]);
        for (int level = 0; level < RK_TILE_LEVELS; level++)
            pen_cell(pen, width, levels[level].stats.count ? PLAIN : FAINT, "%s",
                     tile_figure(&levels[level], figure).text);
    }
}

void draw_tiles(const struct frame *frame, struct area area)
{
    const struct sample *sample = &frame->watch->sample;
    uint32_t actor = frame->view->actor;
    struct tile_figures levels[RK_TILE_LEVELS];
    if (actor == NONE || tiles_read(sample->file, actor, levels) != 0) {
        struct pen pen = pen_in_frame(area, frame->boxed, "tiles", NULL);
        pen_print(&pen, FAINT, "-");
        return;
    }
    bool is_on = sample->actors[actor].profiled;
    char note[2 * RK_NAME_SIZE];
    snprintf(note, sizeof note, "%s, profiler %s (p switches, r resets)", chosen_name(frame),
             is_on ? "on" : "off");
    struct pen pen = pen_in_frame(area, frame->boxed, "tiles", note);
    if (tiles_exist(levels))
        draw_tile_table(&pen, levels);
    else
        pen_wrap(&pen, FAINT,
                 is_on ? "No tiles yet. Handlers mark them with rk_tile_start() and rk_tile_stop()."
                       : "Press p to time this actor's tiles.");
}
