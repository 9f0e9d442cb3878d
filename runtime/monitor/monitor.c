/* A monitor's settings, its schedule and its public calls. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fork.h"
#include "base/thread.h"
#include "engine/kinds.h"
#include "monitor/cpu.h"
#include "monitor/gpu_thread.h"
#include "monitor/history.h"

#define SHORTEST_POLL_NS RK_MS
#define LONGEST_POLL_NS (3600 * RK_SECOND)

struct rk_monitor {
    unsigned generation;
    rk_monitor_opts opts; /* with every default filled in */
    bool has_thread;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t closed;
    bool closing;
    int64_t due;
    struct rk_cpu_probe *cpu; /* either may be NULL */
    struct rk_gpu_thread *gpu_thread;
    struct rk_gpu_readings gpus; /* the latest */
    struct rk_device_history *devices[1 + RK_MOST_GPUS];
    size_t device_count;
    char note[RK_TEXT_SIZE];
};

static const struct {
    int64_t poll_ns;
    uint64_t history;
    bool has_thread;
} presets[] = {
    [RK_MONITOR_DEFAULT] = { 100 * RK_MS, 600, false },
    [RK_MONITOR_HIGH_FREQUENCY] = { 50 * RK_MS, 1200, true },
    [RK_MONITOR_LOW_OVERHEAD] = { 500 * RK_MS, 120, false },
};

static int read_options(const rk_monitor_opts *given, rk_monitor_opts *opts)
{
    int status = rk_read_options(opts, sizeof *opts, given, "rk_monitor_opts");
    if (status)
        return status;
    if ((unsigned)opts->preset >= sizeof presets / sizeof *presets)
        return rk_fail(-EINVAL, "%d is no rk_monitor_preset", (int)opts->preset);
    if (!rk_backend_is_known(opts->backend))
        return rk_fail(-EINVAL, "%d is no rk_backend", (int)opts->backend);
    if (rk_backend_is_device(opts->backend) && !rk_nvml_reads(opts->backend))
        return rk_fail(-EOPNOTSUPP,
                       "OpenCL gives no readings of its devices, so a monitor has none; leave "
                       "rk_monitor_opts.backend unset for the CPU and NVIDIA's GPUs");
    if (opts->poll_ns && (opts->poll_ns < SHORTEST_POLL_NS || opts->poll_ns > LONGEST_POLL_NS))
        return rk_fail(-EINVAL, "rk_monitor_opts.poll_ns is %lld; give it from 1 ms to 1 hour",
                       (long long)opts->poll_ns);
    if (opts->history > RK_MAX_MONITOR_HISTORY)
        return rk_fail(-E2BIG, "a monitor keeps at most %d samples of a device, not %llu",
                       RK_MAX_MONITOR_HISTORY, (unsigned long long)opts->history);
    if (opts->deadline_ns < 0)
        return rk_fail(-EINVAL, "rk_monitor_opts.deadline_ns is negative");
    if (!opts->poll_ns)
        opts->poll_ns = presets[opts->preset].poll_ns;
    if (!opts->history)
        opts->history = presets[opts->preset].history;
    if (!opts->deadline_ns)
        opts->deadline_ns = (rk_backend_is_device(opts->backend) ? 30 : 2) * RK_SECOND;
    return 0;
}

static bool add_device(rk_monitor *monitor, const struct rk_device_identity *identity)
{
    struct rk_device_history *history = rk_history_make(identity, monitor->opts.history);
    if (history)
        monitor->devices[monitor->device_count++] = history;
    return history;
}

/* They join the monitor whenever their driver has started. */
static void sample_gpus(rk_monitor *monitor)
{
    struct rk_gpu_readings *gpus = &monitor->gpus;
    rk_gpu_thread_read(monitor->gpu_thread, RK_SECOND + 2 * monitor->opts.poll_ns, gpus);
    for (size_t at = 0, device = monitor->cpu ? 1 : 0; at < gpus->count; at++, device++) {
        if (device == monitor->device_count && !add_device(monitor, &gpus->identities[at])) {
            gpus->trouble = (struct rk_trouble){ -ENOMEM, "out of memory for a GPU's history" };
            return;
        }
        rk_history_add(monitor->devices[device], &gpus->samples[at]);
    }
}

/* The schedule is fixed, but starts anew after a gap. */
static void take_samples(rk_monitor *monitor)
{
    struct rk_sample sample;
    int64_t period_ns = monitor->opts.poll_ns;
    if (monitor->cpu) {
        rk_cpu_probe_sample(monitor->cpu, rk_now_ns(), &sample);
        rk_history_add(monitor->devices[0], &sample);
    }
    if (monitor->gpu_thread)
        sample_gpus(monitor);
    int64_t now = rk_now_ns();
    monitor->due = (now - monitor->due > period_ns / 2 ? now : monitor->due) + period_ns;
}

static void *poll_on_schedule(void *argument)
{
    rk_monitor *monitor = argument;
    pthread_mutex_lock(&monitor->lock);
    while (!monitor->closing)
        if (!rk_cond_wait(&monitor->closed, &monitor->lock, monitor->due))
            take_samples(monitor);
    pthread_mutex_unlock(&monitor->lock);
    return NULL;
}

static int start(rk_monitor *monitor)
{
    const rk_monitor_opts *opts = &monitor->opts;
    struct rk_device_identity identity;
    int status = 0;
    if (!rk_backend_is_device(opts->backend)) {
        monitor->cpu = rk_cpu_probe_open("", &identity);
        if (!monitor->cpu || !add_device(monitor, &identity))
            return rk_fail(-ENOMEM, "out of memory for the CPU's history");
    }
    if (opts->backend == RK_BACKEND_AUTO || rk_backend_is_device(opts->backend))
        status = rk_gpu_thread_start(rk_deadline(opts->deadline_ns), &monitor->gpu_thread);
    if (status)
        return status;
    take_samples(monitor);
    if (!monitor->device_count)
        return rk_fail(monitor->gpus.trouble.status, "%s", monitor->gpus.trouble.text);
    if (presets[opts->preset].has_thread) {
        status = rk_thread_start(&monitor->thread, "rk-monitor", NULL, poll_on_schedule, monitor);
        monitor->has_thread = !status;
    }
    return status;
}

/* Frees it, however far it had started. */
static void stop(rk_monitor *monitor)
{
    if (monitor->has_thread) {
        pthread_mutex_lock(&monitor->lock);
        monitor->closing = true;
        pthread_cond_broadcast(&monitor->closed);
        pthread_mutex_unlock(&monitor->lock);
        pthread_join(monitor->thread, NULL);
    }
    rk_gpu_thread_stop(monitor->gpu_thread);
    rk_cpu_probe_close(monitor->cpu);
    for (size_t at = 0; at < monitor->device_count; at++)
        free(monitor->devices[at]);
    pthread_mutex_destroy(&monitor->lock);
    pthread_cond_destroy(&monitor->closed);
    free(monitor);
}

int rk_monitor_open(const rk_monitor_opts *given, rk_monitor **opened)
{
    rk_monitor_opts opts;
    if (!opened)
        return rk_fail(-EINVAL, "the place for the monitor is NULL");
    *opened = NULL;
    int status = read_options(given, &opts);
    if (!status)
        status = rk_fork_watch();
    if (status)
        return status;
    rk_monitor *monitor = malloc(sizeof *monitor);
    if (!monitor)
        return rk_fail(-ENOMEM, "out of memory for a monitor");
    *monitor = (rk_monitor){ .generation = rk_fork_generation,
                             .opts = opts,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .closed = PTHREAD_COND_INITIALIZER };
    status = start(monitor);
    if (status)
        stop(monitor);
    else
        *opened = monitor;
    return status;
}

static int lock(rk_monitor *monitor)
{
    if (!monitor)
        return rk_fail(-EINVAL, "the monitor is NULL");
    int status = rk_check_process(monitor->generation);
    if (!status)
        pthread_mutex_lock(&monitor->lock);
    return status;
}

int rk_monitor_poll(rk_monitor *monitor)
{
    int status = lock(monitor);
    if (status)
        return status;
    /* A little early, or a caller with the same period would miss every other sample. */
    if (!monitor->has_thread && rk_now_ns() >= monitor->due - monitor->opts.poll_ns / 8)
        take_samples(monitor);
    const struct rk_gpu_readings *gpus = &monitor->gpus;
    if (gpus->count && gpus->trouble.status)
        status = rk_fail(gpus->trouble.status, "%s", gpus->trouble.text);
    pthread_mutex_unlock(&monitor->lock);
    return status;
}

size_t rk_monitor_devices(rk_monitor *monitor)
{
    if (lock(monitor))
        return 0;
    size_t count = monitor->device_count;
    pthread_mutex_unlock(&monitor->lock);
    return count;
}

const char *rk_monitor_note(rk_monitor *monitor)
{
    if (lock(monitor))
        return rk_last_error();
    snprintf(monitor->note, sizeof monitor->note, "%s", monitor->gpus.trouble.text);
    pthread_mutex_unlock(&monitor->lock);
    return monitor->note;
}

int rk_monitor_read(rk_monitor *monitor, size_t device, size_t age, rk_device_reading *given)
{
    rk_device_reading reading;
    int status = lock(monitor);
    if (status)
        return status;
    status = device < monitor->device_count
                 ? rk_history_read(monitor->devices[device], age, &reading)
                 : rk_fail(-ENXIO, "there is no device %zu: the monitor has %zu", device,
                           monitor->device_count);
    pthread_mutex_unlock(&monitor->lock);
    return status ? status : rk_write_result(given, &reading, sizeof reading, "rk_device_reading");
}

void rk_monitor_close(rk_monitor *monitor)
{
    /* A child has none of its threads, and its lock may be held for good. */
    if (monitor && monitor->generation == rk_fork_generation)
        stop(monitor);
}
