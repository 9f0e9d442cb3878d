#include "rig.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "failure.h"
#include "memory.h"
#include "text.h"
#include "workloads/reference.h"

#define SLOWEST_HANDLER_NS (60 * RK_SECOND)

enum { REFERENCE_SAMPLES = 256 };

static const rk_backend runtime_backends[] = { RK_BACKEND_SIMD, RK_BACKEND_CUDA, RK_BACKEND_OPENCL,
                                               RK_BACKEND_AUTO };

static uint32_t shards_of(const struct rig *rig, enum load_backend backend)
{
    return backend == LOAD_SIMD     ? (uint32_t)rig->settings.threads
           : backend == LOAD_OPENCL ? rig->opencl_shards
                                    : 1;
}

static rk_workload_job job_of(const struct rig *rig, rk_workload workload)
{
    return rk_workload_job_of_size(workload, (uint32_t)rig->settings.size);
}

static uint64_t bytes_of(const struct rig *rig, const rk_workload_needs *needs)
{
    uint64_t bytes = 0;
    for (enum load_backend backend = 0; backend < LOAD_BACKENDS; backend++)
        if (rig->choice.uses[backend])
            bytes +=
                needs->bytes + (shards_of(rig, backend) - 1) * needs->result_floats * sizeof(float);
    return bytes;
}

/* No setting chooses OpenCL's shards, so they give way before a size is refused. They leave half
 * of the memory alone, as the driver needs some too. */
static int fit_in_memory(struct rig *rig, rk_workload workload, uint64_t available)
{
    rk_workload_needs needs;
    if (rk_workload_measure(workload, job_of(rig, workload), &needs))
        return fail_with(-E2BIG, "%s does not go up to size %" PRIu64, workload_word(workload),
                         rig->settings.size);
    while (rig->opencl_shards > 1 && bytes_of(rig, &needs) > available / 2)
        rig->opencl_shards--;
    const uint64_t bytes = bytes_of(rig, &needs);
    if (bytes <= available)
        return 0;
    return fail_with(-ENOMEM,
                     "%s of size %" PRIu64 " needs %s of memory and %s is available; lower the "
                     "size, or the threads, each of which has its own result",
                     workload_word(workload), rig->settings.size, bytes_figure((double)bytes).text,
                     bytes_figure((double)available).text);
}

static int open_runtime(struct rig *rig, const char *name)
{
    /* After a failover, the workers' replies would pass for the GPU's. */
    const rk_runtime_opts opts = { .size = sizeof opts,
                                   .name = name,
                                   .backend = runtime_backends[rig->settings.backend],
                                   .device = (uint32_t)rig->settings.device,
                                   .workers = (uint32_t)rig->settings.threads,
                                   .recovery = RK_RECOVERY_STOP,
                                   .silence_ns = SLOWEST_HANDLER_NS };
    int status = rk_open(&workload_module, &opts, &rig->runtime);
    if (status || (status = lanes_choose(rig->runtime, &rig->settings, &rig->choice)))
        return status;
    /* A shard gets one work-group, so it takes one for each compute unit to load the device. */
    rig->opencl_shards = RK_MAX(RK_MIN(rig->choice.opencl.compute_units, RK_MAX_SHARDS), 1);
    uint64_t available = memory_available();
    for (rk_workload workload = 0; !status && workload < RK_WORKLOADS; workload++)
        if (settings_include(&rig->settings, workload))
            status = fit_in_memory(rig, workload, available);
    return status;
}

int rig_open(const char *name, const struct settings *settings, struct rig **rig)
{
    *rig = must_have(calloc(1, sizeof **rig));
    (*rig)->settings = *settings;
    int status = open_runtime(*rig, name);
    if (status) {
        char *cause = must_have(strdup(rk_last_error()));
        rig_close(*rig);
        *rig = NULL;
        rk_set_last_error(cause);
        free(cause);
    }
    return status;
}

/* One lane's share of a step that all take at once. */
struct errand {
    enum { WARM_UP, MEASURE, PACE } step;
    enum load_level level;
    int64_t duration_ns;
    struct tally *tally;
    struct lane *lane;
    pthread_t thread;
    bool has_thread;
    int status;
    char *cause;
};

static int check_place(const struct lane *lane)
{
    rk_actor_stats stats = { .size = sizeof stats };
    int status = rk_get_actor_stats(lane->actor, &stats);
    if (status || stats.backend == lane->operands.spec.backend)
        return status;
    return fail_with(-EIO, "its actor has gone to %s, so the figures are not this back end's",
                     rk_backend_name(stats.backend));
}

static void *run_errand(void *context)
{
    struct errand *errand = context;
    struct driver *driver = &errand->lane->driver;
    /* By default a sleep ends 50 us late, which would count as latency. If refused, it does. */
    (void)prctl(PR_SET_TIMERSLACK, 1);
    int status = errand->step == WARM_UP ? driver_warm_up(driver)
                 : errand->step == MEASURE
                     ? driver_measure(driver, errand->duration_ns)
                     : driver_pace(driver, errand->level, errand->duration_ns, errand->tally);
    errand->status = status ? status : check_place(errand->lane);
    if (errand->status)
        errand->cause = must_have(strdup(rk_last_error()));
    if (errand->status && errand->status != -ECANCELED)
        atomic_fetch_or(driver->stop, STOP_FOR_FAILURE); /* another lane may have no end */
    return NULL;
}

static int blame(const struct lane *lane, int status, const char *cause)
{
    const struct operands_spec *spec = &lane->operands.spec;
    return fail_with(status, "%s on %s: %s", workload_word(spec->workload),
                     rk_backend_name(spec->backend), cause);
}

static int on_all_lanes(struct rig *rig, struct errand common, struct tally *const *tallies)
{
    struct errand errands[LOAD_BACKENDS];
    for (int at = 0; at < LOAD_BACKENDS; at++) {
        struct errand *errand = &errands[at];
        *errand = common;
        errand->lane = &rig->lanes[at];
        errand->tally = tallies ? tallies[at] : NULL;
        if (!rig->choice.uses[at])
            continue;
        int error = pthread_create(&errand->thread, NULL, run_errand, errand);
        errand->has_thread = !error;
        if (error) {
            errand->status = -error;
            errand->cause = format_text("cannot start a thread: %s", strerror(error));
        }
    }
    int status = 0;
    for (int at = 0; at < LOAD_BACKENDS; at++) {
        struct errand *errand = &errands[at];
        if (errand->has_thread)
            pthread_join(errand->thread, NULL);
        if (errand->status && (!status || status == -ECANCELED))
            status = blame(errand->lane, errand->status, errand->cause);
        free(errand->cause);
    }
    return status;
}

static int spawn_lane(struct rig *rig, struct lane *lane, const struct operands_spec *spec)
{
    int status = make_operands(spec, &lane->operands);
    if (status)
        return fail_with(status, "%s on %s: %s", workload_word(spec->workload),
                         rk_backend_name(spec->backend), rk_last_error());
    char name[RK_NAME_SIZE];
    snprintf(name, sizeof name, "%s-%s", workload_word(spec->workload),
             rk_backend_name(spec->backend));
    rk_actor_opts opts = operands_actor_opts(&lane->operands);
    opts.name = name;
    opts.on_error = RK_ERROR_STOP; /* so that a failure is heard of, and no reply is waited for */
    lane->driver.job = spec->job;
    lane->driver.shards = spec->shards;
    status = rk_spawn(rig->runtime, rk_workload_name(spec->workload), &opts, &lane->actor);
    if (!status)
        status = driver_attach(&lane->driver, lane->actor);
    return status ? blame(lane, status, rk_last_error()) : 0;
}

static int fetch_from_gpu(struct rig *rig, const struct lane *lane)
{
    int status = rk_gpu_suspend(rig->runtime, SLOWEST_HANDLER_NS);
    if (status)
        return status;
    status = fetch_result(&lane->operands, 0);
    int resumed = rk_gpu_resume(rig->runtime);
    return status ? status : resumed;
}

/* Every reply has a checksum of its whole result, so one that equals this one is right too. */
static int check_lane(struct rig *rig, struct lane *lane)
{
    int status = lane->operands.spec.backend == RK_BACKEND_CUDA ? fetch_from_gpu(rig, lane) : 0;
    if (!status)
        status = check_result(&lane->operands, 0, &lane->driver.right, REFERENCE_SAMPLES);
    lane->is_checked = !status;
    return status ? blame(lane, status, rk_last_error()) : 0;
}

static int is_set(void *stop)
{
    return *(atomic_uint *)stop != 0;
}

int rig_start(struct rig *rig, rk_workload workload, uint64_t seed, atomic_uint *stop)
{
    int status = 0;
    for (enum load_backend backend = 0; !status && backend < LOAD_BACKENDS; backend++) {
        const uint32_t device =
            backend == LOAD_OPENCL ? rig->choice.opencl_ordinal : (uint32_t)rig->settings.device;
        const struct operands_spec spec = { .workload = workload,
                                            .job = job_of(rig, workload),
                                            .backend = runtime_backends[backend],
                                            .device = device,
                                            .shards = shards_of(rig, backend),
                                            .seed = seed,
                                            .is_cancelled = is_set,
                                            .context = stop,
                                            .runtime = rig->runtime };
        rig->lanes[backend].driver.stop = stop;
        if (rig->choice.uses[backend])
            status = spawn_lane(rig, &rig->lanes[backend], &spec);
    }
    if (status || (status = rk_start(rig->runtime)))
        return status;
    status = on_all_lanes(rig, (struct errand){ .step = WARM_UP }, NULL);
    for (int at = 0; !status && at < LOAD_BACKENDS; at++)
        if (rig->choice.uses[at])
            status = check_lane(rig, &rig->lanes[at]);
    return status;
}

int rig_measure(struct rig *rig, int64_t duration_ns)
{
    return on_all_lanes(rig, (struct errand){ .step = MEASURE, .duration_ns = duration_ns }, NULL);
}

int rig_pace(struct rig *rig, enum load_level level, int64_t duration_ns,
             struct tally *tallies[LOAD_BACKENDS])
{
    return on_all_lanes(
        rig, (struct errand){ .step = PACE, .level = level, .duration_ns = duration_ns }, tallies);
}

int rig_close(struct rig *rig)
{
    if (!rig)
        return 0;
    /* Nobody wants what is still queued, and rk_close() discards a paused actor's. */
    for (int at = 0; at < LOAD_BACKENDS; at++)
        if (rig->lanes[at].actor && rk_pause(rig->lanes[at].actor) == -ETIMEDOUT)
            break;
    if (rk_close(rig->runtime) == -ETIMEDOUT) /* a driver has told of any other error */
        return -ETIMEDOUT;
    for (int at = 0; at < LOAD_BACKENDS; at++)
        free_operands(&rig->lanes[at].operands);
    free(rig);
    return 0;
}
