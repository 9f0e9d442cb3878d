/* A plan, built on a runtime and run to the end of its streams. Each handle has its own thread,
 * which waits without a timeout, so a lost wake-up shows as a deadlock. */
#ifndef FAILOVER_SEEDED_RUN_H
#define FAILOVER_SEEDED_RUN_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "plan.h"

enum { MOST_MESSAGES = 1 << 14, MOST_LETTERS = 256 };

/* What the run goes through on the way. */
enum injection { NOTHING, FAULT, MOVES };

enum phase { CALM, ARMED, STRUCK, OVER };

struct task {
    struct run *run;
    int index;
    pthread_t thread;
    uint64_t random;
    atomic_bool done;
    atomic_size_t moved;
};

struct feeder {
    struct task task;
    rk_sender *sender;
    sem_t completed;
    atomic_size_t begun; /* steps; a send can lead to the fault before it returns */
    size_t sent_before_fault;
};

struct output {
    item body;
    uint64_t key, tag;
    uint32_t length;
};

struct reader {
    struct task task;
    rk_receiver *receiver;
    struct output *outputs; /* `moved` of them */
    size_t completions, read_before_fault;
};

struct run {
    const struct plan *plan;
    enum injection injection;
    size_t outputs_due; /* roughly; the fault is armed at a share of them */
    rk_runtime *runtime;
    rk_actor *actors[MOST_NODES];
    struct feeder feeders[MOST_SOURCES];
    struct reader readers[MOST_SINKS];
    pthread_mutex_t watch; /* held while looking for the strike */
    _Atomic enum phase phase;
    atomic_bool may_finish;
    uint32_t moves;
    uint32_t gpus_lost; /* by the end */
};

struct oracle_result {
    uint64_t digest; /* of all outputs, whatever their order */
    size_t outputs;
    bool in_flight; /* a message was offered before the fault and answered after it */
};

/* In this order. */
void build_graph(struct run *run);
void run_traffic(struct run *run);
struct oracle_result judge_run(const struct run *run);
void close_run(struct run *run);

/* Thread bodies, for a feeder and for a reader. */
void *feed(void *argument);
void *read_all(void *argument);

/* Moves the phase on if the armed fault has struck. Any thread may call it. */
void look_for_strike(struct run *run);

void nap(int64_t ns);

/* NULL without the simulated GPU. */
void *simulator_function(const char *name);
#define SIMULATOR(name) ((__typeof__(&name))simulator_function(#name))

/* Ends the process, with the plan and how far each part of it has come. */
void fail_run(const struct run *run, const char *format, ...)
    __attribute__((format(printf, 2, 3), noreturn));

#define RUN_MUST(run, call)                                                      \
    do {                                                                         \
        int run_status = (call);                                                 \
        if (run_status)                                                          \
            fail_run(run, "%s gave %d: %s", #call, run_status, rk_last_error()); \
    } while (0)

#endif
