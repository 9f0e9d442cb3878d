/* The actors that have a clock, in the order of the graph. */
#include <stdio.h>
#include <stdlib.h>

#include "clocks.h"
#include "top/draw.h"

enum { NAME_WIDTH = 16, CLOCK_WIDTH = 30, LATE_WIDTH = 6 };

/* NULL unless that row of the graph is an actor with a clock. */
static const rk_actor_stats *actor_in_row(const struct watch *watch, size_t index)
{
    const struct row *row = &watch->graph.rows[index];
    const rk_actor_stats *actor = &watch->sample.actors[row->actor];
    return row->kind == ROW_ACTOR && has_clock(actor) ? actor : NULL;
}

static void draw_line(struct pen *pen, enum style style, const char *name, const char *clock,
                      const char *late, const char *holder)
{
    pen_cell(pen, -NAME_WIDTH, style, "%s", name);
    pen->column++;
    pen_cell(pen, -CLOCK_WIDTH, style, "%s", clock);
    pen->column++;
    pen_cell(pen, LATE_WIDTH, style, "%s", late);
    pen_print(pen, style, "  %s", holder);
    pen_next_line(pen);
}

/* How many clocks to leave out at the top, so that the chosen actor's is among those that fit. */
static int count_scrolled(const struct frame *frame, int fitting)
{
    const struct watch *watch = frame->watch;
    const uint32_t chosen = frame->view->actor;
    int clocks = 0;
    for (size_t at = 0; chosen != NONE && at <= watch->graph.nodes[chosen].row; at++)
        clocks += actor_in_row(watch, at) != NULL;
    return clocks > fitting ? clocks - fitting : 0;
}

void draw_clocks(const struct frame *frame, struct area area)
{
    const struct watch *watch = frame->watch;
    const int clocks = (int)count_clocks(watch->sample.actors, watch->sample.runtime.actors);
    const int fitting = area.rows - 2 - frame->boxed;
    int scrolled = count_scrolled(frame, fitting);
    char note[64] = "";
    if (clocks > fitting)
        snprintf(note, sizeof note, "%d of %d", fitting, clocks);
    struct pen pen = pen_in_frame(area, frame->boxed, "event time", note);
    draw_line(&pen, FAINT, "ACTOR", "CLOCK", "LATE", "HELD BY");
    for (size_t at = 0; at < watch->graph.row_count && pen_lines_left(&pen) > 0; at++) {
        const rk_actor_stats *actor = actor_in_row(watch, at);
        if (!actor || scrolled-- > 0)
            continue;
        char *holder = holder_text(actor);
        draw_line(&pen, watch->graph.rows[at].actor == frame->view->actor ? STRONG : PLAIN,
                  actor->name, clock_figure(actor->clock).text,
                  count_figure((double)actor->messages_late).text, holder);
        free(holder);
    }
}
