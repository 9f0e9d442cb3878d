/* Takes rigs through their turns: check, measure, pace. Calls return 0 or a negative errno, and
 * rk_last_error() then says why. */
#ifndef RKCTL_LOAD_GENERATOR_H
#define RKCTL_LOAD_GENERATOR_H

#include <pthread.h>

#include "results.h"

enum phase { PHASE_STARTING, PHASE_MEASURING, PHASE_PACING };

struct generator {
    char name[RK_NAME_SIZE]; /* of its runtimes */
    uint64_t seed;
    atomic_uint stop;
    struct results results;
    struct rig *rig;
    bool rig_is_used, rig_is_measured;

    pthread_mutex_t lock; /* over the rest */
    enum phase phase;
    rk_workload workload;
    const struct rig *paced; /* or NULL */
};

/* What another thread may see of a run. */
struct progress {
    enum phase phase;
    rk_workload workload;
    enum load_backend backend; /* this and the rest only while pacing */
    const char *opencl_type;   /* of its OpenCL device, or NULL */
    double capacity, rate, gflops;
    uint64_t p99_ns; /* the worst back end's */
};

void generator_init(struct generator *generator, bool deterministic);

/* Starts new results with these settings, and sends nothing yet. The capacity is kept if only the
 * level has changed. Errors are those of rig_open(), and leave the results as they were. */
int generator_choose(struct generator *generator, const struct settings *settings);

/* Paces for that long in all, which may be RK_FOREVER, or until `stop` is set. */
int generator_run(struct generator *generator, int64_t duration_ns);

/* Any thread may call it. */
struct progress generator_progress(struct generator *generator);

/* Can take as long as a handler, so print the report first. */
int generator_close(struct generator *generator);

#endif
