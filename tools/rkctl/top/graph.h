/* A sample's actors and links as the rows of a tree, each actor below all that feed it. */
#ifndef RKCTL_TOP_GRAPH_H
#define RKCTL_TOP_GRAPH_H

#include "top/sample.h"

#define NONE UINT32_MAX

enum row_kind {
    ROW_SENDER,
    ROW_ACTOR,
    ROW_RECEIVER,
    ROW_JOIN /* a link to an actor whose own row is further down */
};

struct row {
    enum row_kind kind;
    uint32_t actor; /* the one that a sender or a join feeds, or that a receiver reads */
    uint32_t link;  /* NONE for an actor */
    uint32_t depth;
    uint64_t rails; /* bit N: a later row hangs from the same parent at depth N + 1 */
    bool is_bottleneck;
};

struct node {
    uint32_t first_input, first_output; /* links, or NONE */
    uint32_t inputs;
    double input_fill, output_fill; /* of the fullest; NAN without any */
    uint32_t pipeline;              /* the same for actors that links join: one of their indices */
    uint32_t row;
};

struct graph {
    struct row *rows;
    size_t row_count;
    int widest; /* columns for any row's name, two for each step of depth, and two for a mark */
    struct node *nodes; /* one for each actor */
};

struct graph graph_of(const struct sample *sample);
void graph_free(struct graph *graph);

/* The sender's or the receiver's name, or else the actor's. */
const char *row_name(const struct row *row, const struct sample *sample);

#endif
