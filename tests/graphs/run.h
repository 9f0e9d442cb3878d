/* A plan, built on a runtime and run to the end of its streams. */
#ifndef GRAPHS_RUN_H
#define GRAPHS_RUN_H

#include "traffic.h"

struct run {
    struct plan plan;
    struct reference reference;
    bool is_spread; /* over random devices, among which its actors also move */
    rk_runtime *runtime;
    rk_actor *actors[MOST_NODES];
    struct feeder feeders[MOST_SOURCES];
    struct reader readers[MOST_SINKS];
};

/* These take a run whose plan and reference are made, in this order. */
void build_graph(struct run *run);
void run_traffic(struct run *run);
void judge_run(const struct run *run);
void close_run(struct run *run);

/* Fails the test, with the seed, the graph and how far each part of it has come. */
void fail_run(const struct run *run, const char *format, ...)
    __attribute__((format(printf, 2, 3), noreturn));

#define RUN_MUST(run, call)                                                      \
    do {                                                                         \
        int run_status = (call);                                                 \
        if (run_status)                                                          \
            fail_run(run, "%s gave %d: %s", #call, run_status, rk_last_error()); \
    } while (0)

#endif
