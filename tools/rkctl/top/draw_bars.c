/* The single lines above and below the panes. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "top/draw.h"

/* Takes the text, and leaves it out if it does not fit. */
static void add_detail(struct pen *pen, char *text)
{
    if (pen_room(pen) >= 3 + (int)terminal_width(text)) {
        pen_print(pen, FAINT, " %s ", glyphs->dot);
        pen_print(pen, PLAIN, "%s", text);
    }
    free(text);
}

static void describe_runtime(struct pen *pen, const struct sample *sample)
{
    const rk_runtime_stats *runtime = &sample->runtime;
    if (sample->is_stale && runtime->state == RK_RUNNING)
        pen_print(pen, WARNING, "silent");
    else
        pen_print(pen, runtime->state == RK_RUNNING ? GOOD : BAD, "%s",
                  rk_state_name(runtime->state));
    add_detail(pen, format_text("pid %" PRId32, runtime->pid));
    add_detail(pen, format_text("up %s", duration_figure((double)runtime->uptime_ns).text));
    if (runtime->backend != RK_BACKEND_SIMD) {
        add_detail(pen, format_text("%s%s", runtime->backend == RK_BACKEND_OPENCL ? "OpenCL " : "",
                                    runtime->device));
        add_detail(pen, format_text("%s", runtime->residency));
    } else {
        add_detail(pen, format_text("%s", runtime->isa));
        add_detail(pen, format_text("up to %" PRIu32 " worker%s", runtime->workers,
                                    runtime->workers == 1 ? "" : "s"));
    }
}

void draw_title(const struct frame *frame, struct area area)
{
    const struct watch *watch = frame->watch;
    char corner[96] = "";
    if (frame->opts->show_fps)
        snprintf(corner, sizeof corner, " %s fps, %s a frame ", decimal_figure(frame->fps).text,
                 time_figure(frame->frame_ns).text);
    struct pen pen = { area };
    pen.area.columns -= (int)strlen(corner);
    pen_print(&pen, CHOSEN, " %s ", frame->opts->title ? frame->opts->title : "rkctl top");
    if (frame->view->is_frozen)
        pen_print(&pen, BAD, " frozen");
    pen.column++;
    int width = (int)terminal_width(watch->name), most = area.columns / 3;
    pen_cell(&pen, -(width < most ? width : most), STRONG, "%s", watch->name);
    if (watch->name_count > 1 && watch_position(watch) < watch->name_count)
        pen_print(&pen, ACCENT, " [%zu/%zu]", watch_position(watch) + 1, watch->name_count);
    pen.column += 2;
    if (watch->sample.file)
        describe_runtime(&pen, &watch->sample);
    pen = (struct pen){ area, .column = pen.area.columns > 0 ? pen.area.columns : 0 };
    pen_print(&pen, ACCENT, "%s", corner);
}

void draw_status(const struct frame *frame, struct area area)
{
    struct pen pen = { area };
    for (const char *line = frame->status; *line; pen_next_line(&pen)) {
        size_t length = strcspn(line, "\n");
        pen_print(&pen, PLAIN, " %.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

static void explain_bottleneck(struct pen *pen, const struct watch *watch)
{
    const struct sample *sample = &watch->sample;
    const struct row *row = &watch->graph.rows[watch->bottlenecks.worst];
    const rk_actor_stats *actor = &sample->actors[row->actor];
    double fill = watch->graph.nodes[row->actor].input_fill;
    pen_print(pen, BAD, "bottleneck: %s", row_name(row, sample));
    if (row->kind == ROW_RECEIVER) {
        pen_print(pen, PLAIN, " reads too slowly");
        fill = sample->fills[row->link];
    } else if (actor->state == RK_ACTOR_RUNNING && actor->busy < SATURATED && !(fill >= BACKLOG)) {
        pen_print(pen, PLAIN, " is the busiest stage, at %s, and queues back up",
                  share_figure(actor->busy).text);
        fill = NAN;
    } else if (actor->state == RK_ACTOR_RUNNING) {
        pen_print(pen, PLAIN, " is busy %s of the time", share_figure(actor->busy).text);
    } else {
        pen_print(pen, PLAIN, " is %s", rk_actor_state_name(actor->state));
    }
    if (!isnan(fill))
        pen_print(pen, PLAIN, "; its queue is %s full", share_figure(fill).text);
    if (watch->bottlenecks.count > 1)
        pen_print(pen, FAINT, " (and %zu more)", watch->bottlenecks.count - 1);
}

static bool has_work(const struct sample *sample)
{
    for (size_t at = 0; at < sample->runtime.actors; at++)
        if (sample->actors[at].rate > 0 || sample->actors[at].block.input_queue_depth > 0)
            return true;
    return false;
}

void draw_verdict(const struct frame *frame, struct area area)
{
    const struct watch *watch = frame->watch;
    const rk_runtime_stats *runtime = &watch->sample.runtime;
    struct pen pen = { area, .column = 1 };
    if (watch->problem[0]) {
        pen_print(&pen, BAD, "unreadable");
    } else if (!watch->sample.file) {
        pen_print(&pen, WARNING, "waiting for %s to start", watch->wanted ? "it" : "a runtime");
    } else if (watch->sample.is_stale) {
        pen_print(&pen, BAD, "last figures, from %s ago",
                  duration_figure(fmax((double)(rk_now_ns() - runtime->collected_ns), 0)).text);
        pen_print(&pen, PLAIN, ": %s", runtime->reason);
    } else if (watch->bottlenecks.count) {
        explain_bottleneck(&pen, watch);
    } else if (runtime->reason[0]) {
        pen_print(&pen, WARNING, "%s: ", runtime->ready ? "degraded" : "not ready");
        pen_print(&pen, PLAIN, "%s", runtime->reason);
    } else if (has_work(&watch->sample)) {
        pen_print(&pen, GOOD, "no bottleneck");
        pen_print(&pen, PLAIN, ": no queue backs up, and no actor is saturated");
    } else {
        pen_print(&pen, FAINT, "idle: no messages in the last second");
    }
}

/* Shows all of it or nothing. */
static void offer(struct pen *pen, const char *keys, const char *label, bool is_current)
{
    if (pen_room(pen) < (int)(strlen(keys) + strlen(label) + 2))
        return;
    pen_print(pen, is_current ? CHOSEN : HEADING, " %s", keys);
    pen_print(pen, is_current ? CHOSEN : PLAIN, " %s", label);
    pen_repeat(pen, is_current ? CHOSEN : PLAIN, " ", 1);
}

void draw_keys(const struct frame *frame, struct area area)
{
    enum { WAY_OUT_WIDTH = 16, PAGES_WIDTH = 57 };
    static const char *const pages[] = { "all", "graph", "latency", "devices", "tiles", "events" };
    struct pen pen = { area };
    if (frame->notice[0]) {
        pen_print(&pen, frame->notice_is_bad ? BAD : GOOD, " %s", frame->notice);
        return;
    }
    pen.area.columns -= WAY_OUT_WIDTH;
    for (size_t at = 0; at < frame->opts->key_count; at++)
        offer(&pen, frame->opts->keys[at].keys, frame->opts->keys[at].label, false);
    if (pen_room(&pen) < PAGES_WIDTH)
        offer(&pen, "1-6", "pages", false);
    else
        for (enum page page = 0; page < PAGE_HELP; page++)
            offer(&pen, (char[]){ (char)('1' + page), '\0' }, pages[page],
                  page == frame->view->page);
    if (frame->watch->name_count > 1)
        offer(&pen, "[ ]", "runtime", false);
    offer(&pen, "j k", "choose", false);
    offer(&pen, "p", "profile", false);
    offer(&pen, "space", "freeze", false);
    pen = (struct pen){ area, .column = pen.area.columns > 0 ? pen.area.columns : 0 };
    offer(&pen, "?", "help", frame->view->page == PAGE_HELP);
    offer(&pen, "q", "quit", false);
}
