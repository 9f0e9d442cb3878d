/* The runtime's events, the newest first, and what else is not as asked. */
#include <time.h>

#include "top/draw.h"

enum { TIME_WIDTH = 10, KIND_WIDTH = 10 };

static void draw_entry(const struct frame *frame, struct pen *pen, const char *when,
                       const char *kind, enum style style, const char *text)
{
    pen_cell(pen, -TIME_WIDTH, FAINT, "%s", when);
    pen_cell(pen, -KIND_WIDTH, style, "%s", kind);
    if (frame->view->page == PAGE_EVENTS) {
        pen_wrap(pen, PLAIN, text);
    } else {
        pen_print(pen, PLAIN, "%s", text);
        pen_next_line(pen);
    }
}

static void draw_event(const struct frame *frame, struct pen *pen, const rk_event *event)
{
    char when[16] = "-";
    struct tm parts;
    time_t seconds = (time_t)(event->unix_ns / RK_SECOND);
    if (gmtime_r(&seconds, &parts))
        strftime(when, sizeof when, "%H:%M:%SZ", &parts);
    draw_entry(frame, pen, when, rk_event_kind_name(event->kind),
               event->kind == RK_EVENT_FAILURE || event->kind == RK_EVENT_STREAM ? BAD
               : event->kind == RK_EVENT_MOVE                                    ? ACCENT
                                                                                 : WARNING,
               event->text);
}

static void event_lines(const struct frame *frame, struct pen *pen)
{
    const struct sample *sample = &frame->watch->sample;
    if (!sample->runtime.ready && sample->runtime.reason[0])
        draw_entry(frame, pen, "now", "not ready", BAD, sample->runtime.reason);
    for (size_t at = sample->runtime.events; at-- > 0;)
        draw_event(frame, pen, &sample->events[at]);
    if (sample->runtime.notes[0])
        draw_entry(frame, pen, "", "note", ACCENT, sample->runtime.notes);
    if (!sample->runtime.events)
        pen_wrap(pen, FAINT, sample->file ? "no events" : "-");
}

void draw_events(const struct frame *frame, struct area area)
{
    draw_scrolled(frame, area, "events", PAGE_EVENTS, event_lines);
}
