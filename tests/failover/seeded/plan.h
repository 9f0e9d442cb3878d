/* A random graph, its traffic and its fault, as plain data that one seed decides. */
#ifndef FAILOVER_SEEDED_PLAN_H
#define FAILOVER_SEEDED_PLAN_H

#include <rk/rk.h>
#include <stdio.h>

#include "gpusim/gpusim.h"
#include "rule.h"
#include "support/devices.h"

enum { MOST_NODES = 4, MOST_EDGES = 2 * MOST_NODES, MOST_SOURCES = 3 * MOST_NODES };
enum { MOST_SINKS = 3 * MOST_NODES + MOST_SOURCES, MOST_STEPS = 96, NONE = -1 };
enum { GPU_COUNT = 2 };

#define US INT64_C(1000)
#define MS INT64_C(1000000)

struct kind {
    const char *type;
    uint32_t max_outputs;
    bool stateful;
};

struct node {
    const struct kind *kind;
    rule how;
    uint32_t shards;
    rk_spread spread;     /* never RK_SPREAD_DEFAULT */
    uint32_t evict_above; /* the capacity of a table that evicts, or 0 */
    int64_t timer_ns, ttl_ns;
    int steerer; /* the source that sends its params and, without a timer, its ticks; or NONE */
    bool on_cpu;
    char devices[DEVICES_SIZE]; /* in a plan over several devices */
};

/* Edges lead from a lower node to a higher one. A capacity of 0 is the default. */
struct edge {
    int from, to;
    uint32_t capacity;
};

enum role { MESSAGE, TICK, NEW_PARAMS };

/* The time of a tick, and of a labelled message, is its place in the stream, counted from 1. */
struct step {
    enum role role;
    uint32_t version; /* of the params from here on */
    uint64_t id, key, tag;
    int64_t max_age_ns;
};

/* LONE waits for each message to be completed before it sends the next. */
enum manner { PLAIN, LABELLED, LONE, BURSTS };

struct source {
    int node;
    enum manner manner;
    uint32_t capacity, step_count;
    bool holds; /* keeps a reservation open across the fault */
    struct step steps[MOST_STEPS];
};

struct sink {
    int node;
    int replies_to; /* a LONE source, or NONE */
    uint32_t port, capacity;
    uint32_t burst;   /* the most of one peek; 0 for single receives */
    bool slow, holds; /* keeps a peeked burst across the fault */
};

struct strike {
    enum gpusim_fault fault; /* none for a GPU that is spared */
    uint32_t after;          /* instructions */
};

struct plan {
    uint64_t seed;
    rk_runtime_opts runtime;
    struct strike strikes[GPU_COUNT];
    int first_to_strike;       /* the other's fault waits for the failover from this GPU; or NONE */
    uint32_t armed_at_percent; /* of the messages */
    bool has_devices;          /* it is spread over several */
    int paused;                /* the node that is paused across the fault, or NONE */
    uint32_t meddles;          /* pauses, exports and moves on the way */
    bool determined;           /* one sender and no merge, timer or expiry: it has only one run */
    int node_count, edge_count, source_count, sink_count;
    struct node nodes[MOST_NODES];
    struct edge edges[MOST_EDGES];
    struct source sources[MOST_SOURCES];
    struct sink sinks[MOST_SINKS];
};

void make_plan(struct plan *plan, uint64_t seed);

/* Spreads a plan over the devices, with a fault for either GPU or for both. */
void spread_plan(struct plan *plan);

/* The number of ways from a source's node to `node`. */
uint32_t count_paths(const struct plan *plan, int source, int node);

void print_plan(FILE *file, const struct plan *plan);

#endif
