/* Drawing one frame, and each of its panes. */
#ifndef RKCTL_TOP_DRAW_H
#define RKCTL_TOP_DRAW_H

#include "figures.h"
#include "top/pen.h"
#include "top/top.h"
#include "top/view.h"

struct frame {
    const struct top_opts *opts;
    const struct watch *watch;
    struct view *view;  /* drawing keeps its scrolling within bounds */
    const char *status; /* the host's lines */
    const char *notice; /* shown in place of the keys, unless it is "" */
    bool notice_is_bad;
    double fps, frame_ns; /* NAN at first */
    bool boxed;           /* draw_frame() sets it */
};

void draw_frame(struct frame *frame);

typedef void draw_fn(const struct frame *frame, struct area area);
draw_fn draw_title, draw_status, draw_verdict, draw_keys, draw_help, draw_graph, draw_clocks,
    draw_rate, draw_handler_times, draw_latencies, draw_stages, draw_devices, draw_kernels,
    draw_tiles, draw_events;

/* The name of the actor that the panes below the graph describe, or "". */
const char *chosen_name(const struct frame *frame);

/* NAN in place of a rate or a share that is no longer of the present. */
double if_fresh(const struct frame *frame, double value);

/* Draws a pane of `lines` that may not fit, scrolled if it is the page's own. */
void draw_scrolled(const struct frame *frame, struct area area, const char *title, enum page page,
                   void (*lines)(const struct frame *frame, struct pen *pen));

#endif
