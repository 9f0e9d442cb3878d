/* A worker in the test's own process. */
#ifndef TESTS_NATS_RIG_H
#define TESTS_NATS_RIG_H

#include <pthread.h>
#include <rk/nats.h>

#include "relay.h"
#include "traffic.h"

struct job;
struct plan;

/* Spawns a pipeline, makes its last actor the job's `totals`, and returns its first. */
typedef rk_actor *build_fn(struct job *job, const struct plan *plan);

/* What is left out is the test's server, in.0, out.0 and the file "snapshot". */
struct plan {
    rk_nats_opts nats;
    rk_actor_opts totals;
    const char *before; /* the type of an actor that feeds `totals` */
    rk_actor_opts before_opts;
    build_fn *build; /* for another pipeline than those two actors */
};

struct job {
    rk_runtime *runtime;
    rk_actor *totals;
    rk_nats *worker;
    pthread_t thread;
    atomic_bool has_ended;
    int status;
    char error[512];
    rk_nats_stats stats; /* once it has ended */
};

/* Returns what rk_nats_open() did, and closes the runtime if that failed. */
int open_job(struct job *job, struct plan plan);

/* Runs it on a thread. */
void launch_job(struct job *job);
void start_job(struct job *job, struct plan plan);
rk_nats_stats job_stats(struct job *job);

/* Waits for its end and closes it. Returns its result, and makes its error this thread's. */
int end_job(struct job *job);
int stop_job(struct job *job);

/* Starts a worker behind the relay, and returns once that has frozen after so many outputs. The
 * actor runs only when it has all `inputs`, so that rounds are full. */
void freeze_after(struct job *job, struct relay *relay, int outputs, const char *snapshot,
                  uint64_t inputs);

/* Runs a worker until it has caught up. `stats` may be NULL. */
int catch_up(struct plan plan, rk_nats_stats *stats);

/* Waits until so many outputs are stored or skipped, and fails at once if the worker ends. */
void await_stored(struct job *job, uint64_t outputs);

/* Publishes the first inputs, and returns once a new worker has stored their outputs. */
void start_fed_job(struct job *job, struct plan plan, uint64_t inputs);

/* Does that behind a new relay, which then cuts the worker off. */
void start_cut_off_worker(struct job *job, struct relay *relay, uint64_t inputs);

/* For new streams. Other partitions' input expires under a running worker and a stopped one. */
void expect_quiet_partition_to_go_on(void);

#define PLAN(...) ((struct plan){ __VA_ARGS__ })
#define USUAL PLAN(.before = NULL)

#endif
