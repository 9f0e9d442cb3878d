/* What the user has chosen to see. */
#ifndef RKCTL_TOP_VIEW_H
#define RKCTL_TOP_VIEW_H

#include "top/layout.h"
#include "top/watch.h"

struct view {
    enum page page, page_before_help;
    bool is_frozen;

    /* The chosen row of the graph, known by more than its place, as rows come and go. */
    uint32_t row; /* or NONE */
    enum row_kind kind;
    uint32_t actor;
    char name[RK_NAME_SIZE];
    bool is_pinned; /* or else the choice follows the bottleneck */

    int first_row, rows_shown; /* of the graph */
    int scrolled;              /* lines, on a page without the graph */
};

/* Keeps the choice on the same stage in the latest graph, or follows the bottleneck. */
void view_follow(struct view *view, const struct watch *watch);

/* Moves the choice, or scrolls a page without the graph. */
void view_move(struct view *view, const struct watch *watch, int rows);

void view_turn_to(struct view *view, enum page page);

/* Scrolls the graph, of which `rows` fit, to the choice. */
void view_fit(struct view *view, const struct watch *watch, int rows);

#endif
