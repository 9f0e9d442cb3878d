#include "generator.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "failure.h"

#define ENDLESS_TURN_NS (5 * RK_SECOND)
#define ENDLESS_MEASURE_NS (400 * RK_MS)
#define SHORTEST_MEASURE_NS (20 * RK_MS)
#define LONGEST_MEASURE_NS RK_SECOND

enum { FIXED_SEED = 1 };

void generator_init(struct generator *generator, bool deterministic)
{
    *generator = (struct generator){
        .seed = deterministic ? FIXED_SEED : (uint32_t)checksum_add(getpid(), rk_now_ns()),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    snprintf(generator->name, sizeof generator->name, "load-%d", getpid());
}

static void enter(struct generator *generator, enum phase phase, rk_workload workload)
{
    pthread_mutex_lock(&generator->lock);
    generator->phase = phase;
    generator->workload = workload;
    generator->paced = phase == PHASE_PACING ? generator->rig : NULL;
    pthread_mutex_unlock(&generator->lock);
}

/* Each turn has a runtime of its own, as stopped actors would pile up in a lasting one. */
static int replace_rig(struct generator *generator, const struct settings *settings)
{
    int status = rig_close(generator->rig);
    struct rig *rig = NULL;
    if (!status)
        status = rig_open(generator->name, settings, &rig);
    generator->rig = rig;
    generator->rig_is_used = generator->rig_is_measured = false;
    return status;
}

static bool needs_same_rig(struct settings one, const struct settings *other)
{
    one.level = other->level;
    return memcmp(&one, other, sizeof one) == 0;
}

int generator_choose(struct generator *generator, const struct settings *settings)
{
    if (generator->rig_is_measured && needs_same_rig(generator->rig->settings, settings)) {
        generator->rig->settings = *settings;
    } else {
        enter(generator, PHASE_STARTING,
              settings->workload == LOAD_IN_TURN ? RK_GEMM : (rk_workload)settings->workload);
        int status = replace_rig(generator, settings);
        if (status)
            return status;
    }
    results_start(&generator->results, generator->rig, generator->seed);
    return 0;
}

static int prepare(struct generator *generator, rk_workload workload, int64_t measure_ns)
{
    enter(generator, PHASE_STARTING, workload);
    int status = generator->rig_is_used ? replace_rig(generator, &generator->results.settings) : 0;
    if (status)
        return status;
    const struct lane_choice *now = &generator->rig->choice, *before = &generator->results.choice;
    if (memcmp(now->uses, before->uses, sizeof now->uses) != 0)
        return fail_with(-EIO, "the GPU came or went between two workloads: %s",
                         *now->fallback ? now->fallback : before->fallback);
    generator->rig_is_used = true;
    status = rig_start(generator->rig, workload, generator->seed, &generator->stop);
    if (status)
        return status;
    enter(generator, PHASE_MEASURING, workload);
    status = rig_measure(generator->rig, measure_ns);
    generator->rig_is_measured = !status;
    return status;
}

/* A run without an end is most likely watched, by somebody who waits for it to begin. */
static int64_t measure_ns_of(int64_t turn_ns, bool is_endless)
{
    if (is_endless)
        return ENDLESS_MEASURE_NS;
    return RK_MAX(RK_MIN(turn_ns / 2, LONGEST_MEASURE_NS), SHORTEST_MEASURE_NS);
}

static int take_turn(struct generator *generator, rk_workload workload, int64_t turn_ns,
                     bool is_endless)
{
    bool is_ready = generator->rig_is_measured && generator->workload == workload;
    int status = is_ready ? 0 : prepare(generator, workload, measure_ns_of(turn_ns, is_endless));
    struct tally *tallies[LOAD_BACKENDS];
    if (generator->rig)
        results_note(&generator->results, generator->rig, workload, tallies);
    if (status)
        return status == -ECANCELED ? 0 : status;
    enter(generator, PHASE_PACING, workload);
    status = rig_pace(generator->rig, generator->results.settings.level, turn_ns, tallies);
    enter(generator, PHASE_STARTING, workload);
    generator->rig_is_measured = !status;
    return status;
}

int generator_run(struct generator *generator, int64_t duration_ns)
{
    const rk_workload first = generator->workload;
    const bool is_endless = duration_ns == RK_FOREVER;
    if (generator->results.settings.workload != LOAD_IN_TURN)
        return take_turn(generator, first, duration_ns, is_endless);
    int status = 0;
    for (uint64_t turn = 0; (is_endless || turn < RK_WORKLOADS) && !status && !generator->stop;
         turn++)
        status = take_turn(generator, (first + turn) % RK_WORKLOADS,
                           is_endless ? ENDLESS_TURN_NS : duration_ns / RK_WORKLOADS, is_endless);
    return status;
}

struct progress generator_progress(struct generator *generator)
{
    pthread_mutex_lock(&generator->lock);
    struct progress progress = { .phase = generator->phase, .workload = generator->workload };
    if (generator->paced) {
        const struct lane_choice *choice = &generator->paced->choice;
        progress.backend = lanes_backend(choice);
        progress.opencl_type =
            choice->uses[LOAD_OPENCL] ? opencl_device_type(&choice->opencl) : NULL;
    }
    for (int at = 0; generator->paced && at < LOAD_BACKENDS; at++) {
        const struct lane *lane = &generator->paced->lanes[at];
        double rate = atomic_load_explicit(&lane->driver.shown_rate, memory_order_relaxed);
        uint64_t p99_ns = atomic_load_explicit(&lane->driver.shown_p99_ns, memory_order_relaxed);
        progress.capacity += lane->driver.capacity;
        progress.rate += rate;
        progress.gflops += rate * (double)lane->operands.needs.operations / 1e9;
        progress.p99_ns = RK_MAX(progress.p99_ns, p99_ns);
    }
    pthread_mutex_unlock(&generator->lock);
    return progress;
}

int generator_close(struct generator *generator)
{
    results_free(&generator->results);
    return rig_close(generator->rig);
}
