/* A random graph and its traffic, as plain data that one seed decides. */
#ifndef GRAPHS_PLAN_H
#define GRAPHS_PLAN_H

#include <rk/rk.h>
#include <stdio.h>

#include "rule.h"

enum { MOST_NODES = 7, MOST_EDGES = 3 * MOST_NODES, MOST_SOURCES = 2 * MOST_NODES };
enum { MOST_SINKS = 3 * MOST_NODES, NO_SOURCE = -1 };

struct kind {
    const char *type;
    uint32_t max_outputs, blocks;
    bool stateful, team;
};

struct node {
    const struct kind *kind;
    rule how;
    uint32_t shards;
    rk_spread spread; /* never RK_SPREAD_DEFAULT */
    bool on_cpu;      /* even if there is a GPU */
    bool steered;     /* its only feed is a source, which also sends ticks and new params */
};

/* Edges lead from a lower node to a higher one. A capacity of 0 is the default. */
struct edge {
    int from, to;
    uint32_t from_port, to_port, capacity;
};

struct source {
    int node;
    uint32_t port, capacity, messages, keys;
    uint32_t burst; /* the most of one commit; 0 for single sends */
    bool labelled;  /* single sends carry a tag and a time */
    bool completions;
    bool slow;
};

struct sink {
    int node;
    int replies_to; /* a source, or NO_SOURCE */
    uint32_t port, capacity;
    uint32_t burst; /* the most of one peek; 0 for single receives */
    bool slow;
};

struct plan {
    uint64_t seed;
    uint32_t workers;
    rk_residency residency;
    int64_t lease_ns, spin_ns;
    bool meddles;   /* pauses, exports and extra receivers come and go during the run */
    uint32_t flood; /* a node with more inputs than this does not multiply them */
    int node_count, edge_count, source_count, sink_count;
    struct node nodes[MOST_NODES];
    struct edge edges[MOST_EDGES];
    struct source sources[MOST_SOURCES];
    struct sink sinks[MOST_SINKS];
};

/* A source sends up to `most_messages`. `mixed` keeps about half of the nodes off the GPU. */
void make_plan(struct plan *plan, uint64_t seed, uint32_t most_messages, bool mixed);

/* The number of ways from a source's node to `node`. */
uint32_t count_paths(const struct plan *plan, int source, int node);

void print_plan(FILE *file, const struct plan *plan);

static inline bool keeps_order(const struct node *node)
{
    return node->spread == RK_SPREAD_ORDERED && node->shards > 1;
}

#endif
