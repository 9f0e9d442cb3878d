/* Which stage limits each pipeline, from busy shares and queue fills. docs/rkctl.md has the
 * rule. */
#ifndef RKCTL_TOP_BOTTLENECK_H
#define RKCTL_TOP_BOTTLENECK_H

#include "top/graph.h"

#define BACKLOG 0.5    /* a queue this full is not keeping up */
#define BLOCKING 0.75  /* and one this full holds back the stage before it */
#define SATURATED 0.85 /* a busy share that leaves no room, even if nothing queues */

struct bottlenecks {
    size_t count;
    uint32_t worst; /* its row, or NONE */
};

/* Marks at most one row of each pipeline. `before` is the graph of the last sample, or empty. */
struct bottlenecks bottlenecks_mark(struct graph *graph, const struct sample *sample,
                                    const struct graph *before);

#endif
