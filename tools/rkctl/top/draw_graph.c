/* The graph: a tree of stages with a row of figures for each. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "top/draw.h"

enum field { BACKEND, RATE, TREND, QUEUE, DEPTH, BUSY, HANDLER, DROPS, ERRORS, NOTE, FIELDS };

static const char *const headings[FIELDS] = { "ON",   "MSG/S",   "",      "QUEUE",  "DEPTH",
                                              "BUSY", "HANDLER", "DROPS", "ERRORS", "" };

enum { NAME_LEAST = 14, NAME_KEPT = 12, POINTER_WIDTH = 1 };

struct widths {
    int name, of[FIELDS]; /* 0 leaves a field out */
    uint32_t deepest;     /* rows are indented no further, which leaves room for their names */
};

static void widen(int *width, int to, int *spare)
{
    int cost = to - *width + (*width == 0);
    if (to > *width && cost <= *spare) {
        *spare -= cost;
        *width = to;
    }
}

static int widest_backend(const struct sample *sample)
{
    rk_backend widest = RK_BACKEND_SIMD; /* as wide as cuda */
    for (size_t at = 0; at < sample->runtime.actors; at++)
        if (sample->actors[at].backend == RK_BACKEND_OPENCL)
            widest = RK_BACKEND_OPENCL;
    return (int)strlen(rk_backend_name(widest));
}

/* Each step is taken if it still fits, the most telling first. */
static struct widths share_out(int columns, int widest, int backend_width)
{
    const struct {
        enum field field; /* FIELDS for the name */
        int width;
    } steps[] = { { RATE, 6 },
                  { NOTE, 1 },
                  { QUEUE, 5 },
                  { BUSY, 4 },
                  { HANDLER, 7 },
                  { NOTE, 12 },
                  { FIELDS, 22 },
                  { QUEUE, 11 },
                  { BUSY, 11 },
                  { TREND, 5 },
                  { FIELDS, 26 },
                  { TREND, 8 },
                  { BACKEND, backend_width },
                  { DROPS, 6 },
                  { ERRORS, 6 },
                  { DEPTH, 6 },
                  { FIELDS, 30 },
                  { TREND, 14 },
                  { QUEUE, 15 },
                  { BUSY, 15 },
                  { FIELDS, 48 } };
    struct widths widths = { .name = NAME_LEAST };
    int spare = columns - POINTER_WIDTH - NAME_LEAST;
    for (size_t at = 0; at < sizeof steps / sizeof *steps; at++)
        if (steps[at].field == FIELDS)
            widen(&widths.name, steps[at].width < widest ? steps[at].width : widest, &spare);
        else
            widen(&widths.of[steps[at].field], steps[at].width, &spare);
    if (widths.of[TREND])
        widths.of[TREND] += spare;
    else if (spare > 0)
        widths.name += spare;
    widths.deepest = widths.name >= widest ? UINT32_MAX : (uint32_t)(widths.name - NAME_KEPT) / 2;
    return widths;
}

static void draw_branches(struct pen *pen, const struct row *row, uint32_t deepest)
{
    uint32_t shown = row->depth < deepest ? row->depth : deepest;
    for (uint32_t level = 1; level <= shown; level++) {
        uint32_t depth = level == shown ? row->depth : level;
        bool goes_on = depth <= 64 && (row->rails >> (depth - 1) & 1);
        bool forks = level == shown && row->kind != ROW_SENDER;
        pen_repeat(pen, FAINT,
                   forks ? (goes_on ? glyphs->fork : glyphs->last_fork)
                         : (goes_on ? glyphs->down : " "),
                   1);
        pen_repeat(pen, FAINT,
                   !forks                  ? " "
                   : row->kind == ROW_JOIN ? glyphs->to_join
                                           : glyphs->to_actor,
                   1);
    }
}

static void draw_name(struct pen *pen, const struct frame *frame, uint32_t index,
                      const struct widths *widths)
{
    const struct sample *sample = &frame->watch->sample;
    const struct row *row = &frame->watch->graph.rows[index];
    bool is_chosen = index == frame->view->row;
    bool is_working = row->kind == ROW_ACTOR && !actor_is_over(&sample->actors[row->actor]);
    pen_repeat(pen, HEADING, is_chosen ? glyphs->pointer : " ", POINTER_WIDTH);
    int end = pen->column + widths->name;
    draw_branches(pen, row, widths->deepest);
    if (row->kind == ROW_SENDER || row->kind == ROW_RECEIVER)
        pen_print(pen, ACCENT, "%s ", glyphs->outside);
    struct pen within = *pen;
    within.area.columns = end < pen->area.columns ? end : pen->area.columns;
    pen_print(&within,
              is_chosen            ? CHOSEN
              : row->is_bottleneck ? BAD
              : is_working         ? STRONG
                                   : PLAIN,
              "%s", row_name(row, sample));
    pen->column = end;
}

static void draw_note(struct pen *pen, const struct frame *frame, const struct row *row,
                      const struct totals *recent, int width)
{
    const rk_actor_stats *actor = &frame->watch->sample.actors[row->actor];
    if (row->is_bottleneck)
        pen_cell(pen, -width, BAD, "%s%s", glyphs->back, width > 1 ? " bottleneck" : "");
    else if (row->kind != ROW_ACTOR || width == 1)
        return;
    else if (frame->watch->sample.runtime.state == RK_DEAD)
        pen_cell(pen, -width, FAINT, "dead");
    else if (actor->state != RK_ACTOR_RUNNING)
        pen_cell(pen, -width,
                 actor->state == RK_ACTOR_ENDED    ? FAINT
                 : actor->state == RK_ACTOR_FAILED ? BAD
                                                   : WARNING,
                 "%s", rk_actor_state_name(actor->state));
    else if (recent->dropped || recent->failed)
        pen_cell(pen, -width, WARNING, "%s", recent->dropped ? "dropping" : "errors");
    else if (actor->profiled)
        pen_cell(pen, -width, COOL, "profiled");
}

static void draw_count(struct pen *pen, int width, double count, enum style unless_zero)
{
    pen_cell(pen, width, count > 0 ? unless_zero : FAINT, "%s", rate_figure(count).text);
}

static void draw_trend(struct pen *pen, const float *rates, int width)
{
    const double headroom = 8.0 / 6; /* keeps the rows' bars apart */
    pen_chart(pen, 1, width, rates, HISTORY_POINTS,
              chart_peak(rates, HISTORY_POINTS, width) * headroom, ACCENT);
}

static void draw_actor_field(struct pen *pen, const struct frame *frame, uint32_t index,
                             const struct totals *recent, enum field field, int width)
{
    const rk_actor_stats *actor = &frame->watch->sample.actors[index];
    const struct distribution *times = &recent->times[RK_PROCESSING];
    double fill = frame->watch->graph.nodes[index].input_fill;
    if (field == BACKEND)
        pen_cell(pen, -width, PLAIN, "%s", rk_backend_name(actor->backend));
    else if (field == RATE)
        draw_count(pen, width, if_fresh(frame, actor->rate), PLAIN);
    else if (field == TREND)
        draw_trend(pen, frame->watch->history.trails[index]->rates, width);
    else if (field == QUEUE)
        pen_meter(pen, width, fill, style_of_load(fill));
    else if (field == DEPTH)
        draw_count(pen, width, actor->block.input_queue_depth, PLAIN);
    else if (field == BUSY)
        pen_meter(pen, width, if_fresh(frame, actor->busy), style_of_load(actor->busy));
    else if (field == HANDLER)
        pen_cell(pen, width, times->samples ? PLAIN : FAINT, "%s",
                 time_figure(times->samples ? (double)times->sum_ns / (double)times->samples : NAN)
                     .text);
    else if (field == DROPS)
        draw_count(pen, width, (double)actor->block.messages_dropped, WARNING);
    else if (field == ERRORS)
        draw_count(pen, width, (double)actor->messages_failed, WARNING);
}

/* An actor's only queue is on its own row, not on its sender's too. */
static void draw_link_field(struct pen *pen, const struct frame *frame, const struct row *row,
                            enum field field, int width)
{
    const rk_link_stats *link = &frame->watch->sample.links[row->link];
    double fill = frame->watch->sample.fills[row->link];
    bool has_queue = row->kind != ROW_SENDER || frame->watch->graph.nodes[row->actor].inputs > 1;
    if (field == RATE)
        draw_count(pen, width, if_fresh(frame, link->rate), PLAIN);
    else if (field == QUEUE && has_queue)
        pen_meter(pen, width, fill, style_of_load(fill));
    else if (field == DEPTH && has_queue)
        draw_count(pen, width, (double)link->depth, PLAIN);
}

static void draw_row(struct pen *pen, const struct frame *frame, const struct widths *widths,
                     uint32_t index)
{
    const struct watch *watch = frame->watch;
    const struct row *row = &watch->graph.rows[index];
    struct totals recent = history_recent(&watch->history, &watch->sample, row->actor);
    draw_name(pen, frame, index, widths);
    for (enum field field = 0; field < FIELDS; field++) {
        int width = widths->of[field];
        if (!width)
            continue;
        int end = ++pen->column + width;
        if (field == NOTE)
            draw_note(pen, frame, row, &recent, width);
        else if (row->kind == ROW_ACTOR)
            draw_actor_field(pen, frame, row->actor, &recent, field, width);
        else
            draw_link_field(pen, frame, row, field, width);
        pen->column = end;
    }
    pen_next_line(pen);
}

static void draw_headings(struct pen *pen, const struct widths *widths)
{
    pen->column = POINTER_WIDTH;
    pen_cell(pen, -widths->name, FAINT, "STAGE");
    for (enum field field = 0; field < FIELDS; field++)
        if (widths->of[field]) {
            pen->column++;
            pen_cell(pen, field == BACKEND ? -widths->of[field] : widths->of[field], FAINT, "%s",
                     headings[field]);
        }
    pen_next_line(pen);
}

void draw_graph(const struct frame *frame, struct area area)
{
    const struct watch *watch = frame->watch;
    struct view *view = frame->view;
    size_t actors = watch->sample.runtime.actors;
    int count = (int)watch->graph.row_count;
    view_fit(view, watch, area.rows - 2 - frame->boxed);
    char note[96] = "";
    int length =
        actors ? snprintf(note, sizeof note, "%zu actor%s", actors, actors == 1 ? "" : "s") : 0;
    if (count > view->rows_shown)
        snprintf(note + length, sizeof note - (size_t)length, "  %s %d  %s %d", glyphs->more_above,
                 view->first_row, glyphs->more_below, count - view->first_row - view->rows_shown);
    struct pen pen = pen_in_frame(area, frame->boxed, "graph", note);
    if (!count) {
        pen_wrap(&pen, FAINT, watch->sample.file ? "no actors" : watch->problem);
        return;
    }
    pen.area.left -= POINTER_WIDTH; /* it stands in the margin */
    pen.area.columns += POINTER_WIDTH;
    struct widths widths =
        share_out(pen.area.columns, watch->graph.widest, widest_backend(&watch->sample));
    if (pen.area.rows > 1)
        draw_headings(&pen, &widths);
    for (int at = view->first_row; at < count && pen_lines_left(&pen) > 0; at++)
        draw_row(&pen, frame, &widths, (uint32_t)at);
}
