#include <stdio.h>

#include "top/draw.h"

static const struct top_key keys[] = {
    { "1-6  Tab", .purpose = "show all, the graph, latency, devices, tiles or events" },
    { "j k  arrows", .purpose = "choose a stage, or scroll; also PgUp, PgDn, g and G" },
    { "Esc", .purpose = "let the choice follow the bottleneck again" },
    { "p", .purpose = "switch the chosen actor's tile profiler on or off" },
    { "r", .purpose = "reset its tile figures" },
    { "[ ]", .purpose = "go to the runtime before, or the next" },
    { "space", .purpose = "freeze the figures, or let them go on" },
    { "? h", .purpose = "show this help, or leave it" },
    { "q", .purpose = "quit" },
};

static const struct top_key terms[] = {
    { "MSG/S", .purpose = "messages in the last second" },
    { "QUEUE", .purpose = "fill of the fullest queue in front of the stage" },
    { "BUSY", .purpose = "share of the last second that its busiest shard worked" },
    { "HANDLER", .purpose = "mean time for one message, in the last few seconds" },
    { "HELD BY", .purpose = "the input whose watermark the actor's clock waits for" },
    { "bottleneck", .purpose = "a slow receiver, or the busiest stage that nothing holds back, if "
                               "a queue is half full or it is busy 85% of the time" },
    { "all p50", .purpose = "percentiles of all time; the bars above them are recent" },
    { "util", .purpose = "the whole device's; a kernel that only polls reads 100%" },
    { "-", .purpose = "unknown" },
};

static void list(struct pen *pen, const struct top_key *entries, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        pen_cell(pen, -13, HEADING, "%s", entries[at].keys);
        pen->column++;
        pen_wrap(pen, PLAIN, entries[at].purpose);
    }
}

static void help_lines(const struct frame *frame, struct pen *pen)
{
    char marks[128];
    snprintf(marks, sizeof marks, "%s a sender or a receiver, %s a link to an actor further down",
             glyphs->outside, glyphs->to_join);
    list(pen, frame->opts->keys, frame->opts->key_count);
    list(pen, keys, sizeof keys / sizeof *keys);
    pen_next_line(pen);
    list(pen, &(struct top_key){ "STAGE", .purpose = marks }, 1);
    list(pen, terms, sizeof terms / sizeof *terms);
}

void draw_help(const struct frame *frame, struct area area)
{
    draw_scrolled(frame, area, "help", PAGE_HELP, help_lines);
}
