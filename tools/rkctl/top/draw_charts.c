/* The chosen actor's histograms, and its rate over time. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "top/draw.h"

enum { FEWEST_BUCKETS = 10, WIDEST_BAR = 6, BUCKETS_IN_DECADE = 3 };

struct range {
    int first, count;
};

/* Whole decades around the samples, so that the axis seldom moves. */
static struct range range_of(const struct distribution *times, int most)
{
    int first = 0, last = BUCKETS - 1;
    while (first < last && !times->counts[first])
        first++;
    while (last > first && !times->counts[last])
        last--;
    first -= first % BUCKETS_IN_DECADE;
    last += (BUCKETS - 2 - last + BUCKETS_IN_DECADE) % BUCKETS_IN_DECADE * (last < BUCKETS - 1);
    for (bool upward = false; last - first + 1 < FEWEST_BUCKETS; upward = !upward)
        if (upward && last + BUCKETS_IN_DECADE < BUCKETS)
            last += BUCKETS_IN_DECADE;
        else if (!upward && first > 0)
            first -= BUCKETS_IN_DECADE;
    int count = last - first + 1 < most ? last - first + 1 : most;
    return (struct range){ last + 1 - count, count }; /* the tail matters most */
}

static struct figure bound_figure(uint64_t ns)
{
    static const char *const units[] = { "ns", "us", "ms", "s" };
    size_t unit = 0;
    for (; ns >= 1000 && unit < 3; unit++)
        ns /= 1000;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%d%s", (int)ns, units[unit]);
    return figure;
}

/* A label ends under the bar of which it is the upper bound. */
static void draw_axis(struct pen *pen, const uint64_t *bounds_ns, struct range range, int width)
{
    enum { LABEL_WIDTH = 5 };
    int step = width > LABEL_WIDTH ? 1 : BUCKETS_IN_DECADE;
    for (int at = 0; at < range.count; at++) {
        int bucket = range.first + at, end = (at + 1) * width - (width > 2);
        if (bucket % step || bucket == BUCKETS - 1)
            continue;
        struct figure label = bound_figure(bounds_ns[bucket]);
        int start = end - (int)terminal_width(label.text);
        if (start < pen->column)
            continue;
        pen->column = start;
        pen_print(pen, FAINT, "%s", label.text);
        pen->column++;
    }
    pen_next_line(pen);
}

static void draw_buckets(struct pen *pen, const struct distribution *times,
                         const uint64_t *bounds_ns, int rows, enum style style)
{
    if (rows < 1 || pen->area.columns < 1)
        return;
    struct range range = range_of(times, pen->area.columns);
    int width = pen->area.columns / range.count;
    width = width < WIDEST_BAR ? width : WIDEST_BAR;
    int fitting = pen->area.columns / width < BUCKETS ? pen->area.columns / width : BUCKETS;
    range.first -= (fitting - range.count) / 2; /* empty buckets fill what is left of the width */
    range.first = range.first < 0                   ? 0
                  : range.first < BUCKETS - fitting ? range.first
                                                    : BUCKETS - fitting;
    range.count = fitting;
    uint64_t tallest = 1;
    for (int at = 0; at < BUCKETS; at++)
        tallest = times->counts[at] > tallest ? times->counts[at] : tallest;
    for (int at = range.first; at < range.first + range.count; at++) {
        struct pen floor = { pen->area, pen->row + rows - 1, pen->column };
        pen_repeat(&floor, FAINT, "_", width - (width > 2));
        pen_bar(pen, rows, width - (width > 2), (double)times->counts[at] / (double)tallest, style);
        pen->column += width > 2;
    }
    pen->row += rows;
    pen->column = 0;
    draw_axis(pen, bounds_ns, range, width);
}

static void draw_percentiles(struct pen *pen, const rk_latency *latency)
{
    enum { ENTRY_WIDTH = 11 };
    const char *const names[] = { "p50", "p99", "max" };
    const uint64_t values[] = { latency->p50_ns, latency->p99_ns, latency->max_ns };
    bool is_roomy = pen_room(pen) >= 3 * (ENTRY_WIDTH + 2) + 9;
    pen_print(pen, FAINT, is_roomy ? "all time:  " : "all ");
    for (int at = 0; at < 3; at++) {
        struct figure figure = duration_figure((double)values[at]);
        char *space = strchr(figure.text, ' ');
        if (space && !is_roomy)
            memmove(space, space + 1, strlen(space));
        if (pen_room(pen) < 4 + (int)terminal_width(figure.text))
            return;
        pen_print(pen, FAINT, "%s ", names[at]);
        pen_print(pen, STRONG, "%s", figure.text);
        pen->column += 1 + is_roomy;
    }
}

static void draw_histogram(const struct frame *frame, struct area area, const char *title,
                           uint32_t index, rk_measure measure, enum style style)
{
    const struct watch *watch = frame->watch;
    struct distribution times = { 0 };
    char note[2 * RK_NAME_SIZE] = "";
    if (index != NONE) {
        const char *name = watch->sample.actors[index].name;
        times = history_recent(&watch->history, &watch->sample, index).times[measure];
        snprintf(note, sizeof note, "%s, last %.0f s", name,
                 fmax((double)history_window_ns(&watch->history, &watch->sample) / RK_SECOND, 1));
        if (!times.samples) {
            times = totals_since_start(&watch->sample, index).times[measure];
            snprintf(note, sizeof note, "%s%s", name, times.samples ? ", all time" : "");
        }
    }
    struct pen pen = pen_in_frame(area, frame->boxed, title, note);
    if (!times.samples) {
        pen_print(&pen, FAINT, "- no samples");
        return;
    }
    const rk_actor_stats *actor = &watch->sample.actors[index];
    draw_buckets(&pen, &times, watch->history.bounds_ns, pen.area.rows - 2, style);
    draw_percentiles(&pen, measure == RK_PROCESSING ? &actor->processing : &actor->latency);
}

void draw_handler_times(const struct frame *frame, struct area area)
{
    draw_histogram(frame, area, "handler", frame->view->actor, RK_PROCESSING, WARNING);
}

/* Only an actor with a receiver has this measure, so it is the next such one of the pipeline. */
void draw_latencies(const struct frame *frame, struct area area)
{
    const struct graph *graph = &frame->watch->graph;
    uint32_t chosen = frame->view->actor, found = NONE;
    for (size_t at = chosen == NONE ? graph->row_count : graph->nodes[chosen].row;
         at < graph->row_count && found == NONE; at++) {
        uint32_t actor = graph->rows[at].actor;
        if (graph->nodes[actor].pipeline == graph->nodes[chosen].pipeline &&
            frame->watch->sample.actors[actor].latency.samples)
            found = actor;
    }
    draw_histogram(frame, area, "send to receive", found, RK_SEND_TO_RECEIVE, COOL);
}

void draw_rate(const struct frame *frame, struct area area)
{
    const struct history *history = &frame->watch->history;
    uint32_t actor = frame->view->actor;
    struct pen pen = pen_in_frame(area, frame->boxed, "rate", chosen_name(frame));
    if (actor == NONE) {
        pen_print(&pen, FAINT, "-");
        return;
    }
    const float *rates = history->trails[actor]->rates;
    int width = pen.area.columns;
    double peak = chart_peak(rates, HISTORY_POINTS, width);
    pen_chart(&pen, pen.area.rows - 1, width, rates, HISTORY_POINTS, peak, ACCENT);
    pen = (struct pen){ pen.area, pen.area.rows - 1 };
    pen_print(&pen, FAINT, "now ");
    pen_print(&pen, STRONG, "%s",
              rate_figure(if_fresh(frame, frame->watch->sample.actors[actor].rate)).text);
    pen_print(&pen, FAINT, "  peak ");
    pen_print(&pen, STRONG, "%s", rate_figure(peak).text);
    pen_print(&pen, FAINT, " in %.0f s", (double)history_span_ns(history, width) / RK_SECOND);
}
