/* Where each pane goes. Arithmetic only. */
#ifndef RKCTL_TOP_LAYOUT_H
#define RKCTL_TOP_LAYOUT_H

#include <stdbool.h>

enum page {
    PAGE_OVERVIEW,
    PAGE_GRAPH,
    PAGE_LATENCY,
    PAGE_DEVICES,
    PAGE_TILES,
    PAGE_EVENTS,
    PAGE_HELP,
    PAGES
};

enum pane {
    PANE_TITLE,
    PANE_STATUS,
    PANE_VERDICT,
    PANE_GRAPH,
    PANE_CLOCKS,
    PANE_RATE,
    PANE_HANDLER,
    PANE_LATENCY,
    PANE_STAGES,
    PANE_DEVICES,
    PANE_KERNELS,
    PANE_TILES,
    PANE_EVENTS,
    PANE_HELP,
    PANE_KEYS,
    PANES
};

struct area {
    int top, left, rows, columns;
};

struct needs {
    enum page page;
    int rows, columns;
    int graph_rows, status_rows;
    bool has_kernel;
    int clocks; /* actors that have one */
};

struct layout {
    struct area panes[PANES]; /* one that is left out has no rows */
    bool boxed;               /* or else a pane has only a rule above it */
};

struct layout layout_of(const struct needs *needs);

#endif
