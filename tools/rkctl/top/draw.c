#include "top/draw.h"

#include <curses.h>
#include <math.h>

#include "clocks.h"

static draw_fn *const painters[PANES] = {
    [PANE_TITLE] = draw_title,       [PANE_STATUS] = draw_status,
    [PANE_VERDICT] = draw_verdict,   [PANE_GRAPH] = draw_graph,
    [PANE_RATE] = draw_rate,         [PANE_HANDLER] = draw_handler_times,
    [PANE_LATENCY] = draw_latencies, [PANE_STAGES] = draw_stages,
    [PANE_DEVICES] = draw_devices,   [PANE_KERNELS] = draw_kernels,
    [PANE_TILES] = draw_tiles,       [PANE_EVENTS] = draw_events,
    [PANE_HELP] = draw_help,         [PANE_KEYS] = draw_keys,
    [PANE_CLOCKS] = draw_clocks,
};

static int count_lines(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += *text == '\n' || !text[1];
    return count < TOP_STATUS_LINES ? count : TOP_STATUS_LINES;
}

void draw_frame(struct frame *frame)
{
    const struct sample *sample = &frame->watch->sample;
    struct layout layout = layout_of(&(struct needs){
        .page = frame->view->page,
        .rows = getmaxy(stdscr),
        .columns = getmaxx(stdscr),
        .graph_rows = (int)frame->watch->graph.row_count,
        .status_rows = count_lines(frame->status),
        .has_kernel = sample->has_kernel,
        .clocks = (int)count_clocks(sample->actors, sample->runtime.actors),
    });
    frame->boxed = layout.boxed;
    erase();
    for (int pane = 0; pane < PANES; pane++)
        if (layout.panes[pane].rows > 0)
            painters[pane](frame, layout.panes[pane]);
    refresh();
}

const char *chosen_name(const struct frame *frame)
{
    uint32_t actor = frame->view->actor;
    return actor == NONE ? "" : frame->watch->sample.actors[actor].name;
}

double if_fresh(const struct frame *frame, double value)
{
    return frame->watch->sample.is_stale ? NAN : value;
}

void draw_scrolled(const struct frame *frame, struct area area, const char *title, enum page page,
                   void (*lines)(const struct frame *frame, struct pen *pen))
{
    struct pen pen = pen_in_frame(area, frame->boxed, title, NULL);
    if (frame->view->page != page) {
        lines(frame, &pen);
        return;
    }
    struct pen unseen = { { .columns = pen.area.columns } };
    lines(frame, &unseen);
    int hidden = unseen.row > pen.area.rows ? unseen.row - pen.area.rows : 0;
    int *scrolled = &frame->view->scrolled;
    *scrolled = *scrolled < hidden ? *scrolled : hidden;
    if (hidden) {
        char note[64];
        snprintf(note, sizeof note, "%s %d  %s %d", glyphs->more_above, *scrolled,
                 glyphs->more_below, hidden - *scrolled);
        pen_in_frame(area, frame->boxed, title, note);
    }
    pen.row = -*scrolled;
    lines(frame, &pen);
}
