#include "driver/engine.h"

#include "memory/bus.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum {
    IDLE_SLEEP_STEP_NS = 20000,
    LONGEST_IDLE_SLEEP_NS = 500000,
    SILENT_SLEEP_NS = 1000000,
    LONGEST_START_DELAY_NS = 200000,
};
#define NEVER UINT64_MAX

static struct {
    pthread_cond_t wake;
    struct work *queue, **queue_end; /* unfinished, oldest first */
    uint64_t last_serial;
    uint32_t running_kernels;
    bool is_executing; /* outside the lock */
    uint32_t interrupters, drainers;
    struct device_queue {
        uint32_t running_kernels, drainers;
        uint64_t drain_serial; /* while there are drainers, later work waits for their turn */
    } devices[MAX_DEVICES];
    uint64_t paused_since_ns, idle_sleep_ns, work_when_idle;
} engine = { .wake = PTHREAD_COND_INITIALIZER, .queue_end = &engine.queue };

static void wake_engine(void)
{
    must(pthread_cond_signal(&engine.wake), "pthread_cond_signal");
}

static void wake_callers(void)
{
    must(pthread_cond_broadcast(&driver.changed), "pthread_cond_broadcast");
}

static void sleep_until(uint64_t time_ns)
{
    struct timespec time = { (time_t)(time_ns / 1000000000), (long)(time_ns % 1000000000) };
    int error = time_ns == NEVER ? pthread_cond_wait(&engine.wake, &driver.lock)
                                 : pthread_cond_timedwait(&engine.wake, &driver.lock, &time);
    must(error == ETIMEDOUT ? 0 : error, "waiting for work");
}

static bool is_legacy(const struct stream *stream)
{
    return stream->id == stream->context->legacy_stream.id;
}

static bool streams_are_ordered(const struct stream *a, const struct stream *b)
{
    return a->id == b->id || (a->context == b->context && a->is_blocking && b->is_blocking &&
                              (is_legacy(a) || is_legacy(b)));
}

static int device_of_work(const struct work *work)
{
    return work->stream.context->device;
}

static void count_running(const struct work *work, int change)
{
    engine.running_kernels += change;
    engine.devices[device_of_work(work)].running_kernels += change;
}

/* Streams share a few hardware queues, and what waits at the head of one holds up the rest. */
static bool must_wait(const struct work *work)
{
    const struct device_queue *device = &engine.devices[device_of_work(work)];
    uint64_t connection = work->stream.id % settings.connections;
    for (const struct work *earlier = engine.queue; earlier != work; earlier = earlier->next)
        if (streams_are_ordered(&earlier->stream, &work->stream) ||
            (!earlier->is_started && device_of_work(earlier) == device_of_work(work) &&
             earlier->stream.id % settings.connections == connection))
            return true;
    return device->drainers > 0 && device->running_kernels == 0 &&
           work->serial > device->drain_serial;
}

/* Gives the time at which more could start. `transfer` is set to one that is under way. */
static uint64_t start_work(struct work **transfer)
{
    uint64_t now = now_ns(), next = NEVER;
    for (struct work *work = engine.queue; work; work = work->next) {
        if (!work->is_started && work->queries_needed == 0 && !must_wait(work)) {
            if (work->start_ns > now)
                next = smaller(next, work->start_ns);
            else if (!work->grid.kernel)
                work->is_started = true;
            else if (!engine.paused_since_ns && (work->is_started = grid_try_start(&work->grid)))
                count_running(work, 1);
        }
        if (work->is_started && !work->grid.kernel && !*transfer)
            *transfer = work;
    }
    return next;
}

static bool retire_work(const struct work *finished_transfer)
{
    bool retired = false;
    struct work **link = &engine.queue;
    for (int device = 0; device < settings.devices; device++)
        driver.sticky_errors[device] = (CUresult)machine.devices[device].error;
    while (*link) {
        struct work *work = *link;
        if (work != finished_transfer && !work->grid.is_finished &&
            !driver.sticky_errors[device_of_work(work)]) {
            link = &work->next;
            continue;
        }
        *link = work->next;
        count_running(work, -(work->is_started && work->grid.kernel));
        free(work->grid.parameters);
        free(work->transfer.staging);
        free(work);
        retired = true;
    }
    engine.queue_end = link;
    return retired;
}

/* Longer each time that the kernels have done nothing but wait. */
static uint64_t idle_sleep_ns(void)
{
    if (engine.work_when_idle != machine.working_slices)
        engine.idle_sleep_ns = 0;
    engine.work_when_idle = machine.working_slices;
    engine.idle_sleep_ns =
        smaller(engine.idle_sleep_ns + IDLE_SLEEP_STEP_NS, LONGEST_IDLE_SLEEP_NS);
    return engine.idle_sleep_ns;
}

static void take_turn(void)
{
    struct work *transfer = NULL;
    uint64_t next_start = start_work(&transfer);
    bool runs_kernels = engine.running_kernels > 0 && !engine.paused_since_ns;
    if (!runs_kernels && !transfer) {
        sleep_until(next_start);
        return;
    }
    uint64_t submitted = engine.last_serial;
    engine.is_executing = true;
    must(pthread_mutex_unlock(&driver.lock), "pthread_mutex_unlock");
    bool transferred = transfer && transfer_step(&transfer->transfer);
    enum activity activity = runs_kernels ? machine_run() : ACTIVITY_BUSY;
    must(pthread_mutex_lock(&driver.lock), "pthread_mutex_lock");
    engine.is_executing = false;

    bool retired = retire_work(transferred ? transfer : NULL);
    if (retired || engine.interrupters > 0 || engine.drainers > 0)
        wake_callers();
    if (!retired && !transfer && activity != ACTIVITY_BUSY && submitted == engine.last_serial)
        sleep_until(now_ns() + (activity == ACTIVITY_IDLE ? idle_sleep_ns() : SILENT_SLEEP_NS));
}

static void *run_engine(void *unused)
{
    /* Sleeps only run longer if this is refused. */
    (void)prctl(PR_SET_TIMERSLACK, 5000ul);
    must(pthread_mutex_lock(&driver.lock), "pthread_mutex_lock");
    while (!driver.is_exiting) {
        if (engine.interrupters > 0)
            sleep_until(NEVER);
        else
            take_turn();
    }
    must(pthread_mutex_unlock(&driver.lock), "pthread_mutex_unlock");
    return unused;
}

void engine_start(void)
{
    pthread_condattr_t attributes;
    must(pthread_condattr_init(&attributes), "pthread_condattr_init");
    must(pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC), "pthread_condattr_setclock");
    must(pthread_cond_init(&engine.wake, &attributes), "pthread_cond_init");
    must(pthread_condattr_destroy(&attributes), "pthread_condattr_destroy");

    /* The program's signals are for its own threads. */
    sigset_t blocked, before;
    pthread_t thread;
    if (sigfillset(&blocked) != 0 || sigdelset(&blocked, SIGSEGV) != 0 ||
        sigdelset(&blocked, SIGBUS) != 0)
        die("cannot make a set of signals");
    must(pthread_sigmask(SIG_BLOCK, &blocked, &before), "pthread_sigmask");
    must(pthread_create(&thread, NULL, run_engine, NULL), "pthread_create");
    must(pthread_sigmask(SIG_SETMASK, &before, NULL), "pthread_sigmask");
    must(pthread_setname_np(thread, "gpusim"), "pthread_setname_np");
    must(pthread_detach(thread), "pthread_detach");
}

void engine_submit(struct work *work, const struct stream *stream)
{
    work->stream = *stream;
    work->serial = ++engine.last_serial;
    if (work->grid.kernel)
        work->queries_needed = one_in(&driver.random, 2) ? 0 : 1 + one_in(&driver.random, 4);
    else
        work->start_ns = now_ns() + random_below(&driver.random, LONGEST_START_DELAY_NS);
    *engine.queue_end = work;
    engine.queue_end = &work->next;
    wake_engine();
}

/* A call that waits makes everything queued for its device start as soon as it can. */
static uint64_t hurry(int device)
{
    for (struct work *work = engine.queue; work; work = work->next)
        if (device_of_work(work) == device)
            work->queries_needed = work->start_ns = 0;
    wake_engine();
    return engine.last_serial;
}

static bool has_work(const struct context *context, const struct stream *stream, uint64_t serial)
{
    for (const struct work *work = engine.queue; work && work->serial <= serial; work = work->next)
        if (work->stream.context == context && (!stream || work->stream.id == stream->id ||
                                                (is_legacy(stream) && work->stream.is_blocking)))
            return true;
    return false;
}

CUresult engine_query(const struct stream *stream)
{
    for (struct work *work = engine.queue; work; work = work->next)
        if (device_of_work(work) == stream->context->device && work->queries_needed > 0 &&
            --work->queries_needed == 0)
            wake_engine();
    return has_work(stream->context, stream, NEVER) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static CUresult outcome(int device)
{
    return driver.is_exiting ? CUDA_ERROR_DEINITIALIZED : driver.sticky_errors[device];
}

static CUresult synchronize(const struct context *context, const struct stream *stream)
{
    uint64_t serial = hurry(context->device);
    while (!driver.is_exiting && has_work(context, stream, serial))
        driver_wait();
    return outcome(context->device);
}

CUresult engine_synchronize_stream(const struct stream *stream)
{
    struct stream copy = *stream;
    return synchronize(copy.context, &copy);
}

CUresult engine_synchronize_context(const struct context *context)
{
    return synchronize(context, NULL);
}

static bool is_drained(int device, uint64_t serial)
{
    for (const struct work *work = engine.queue; work && work->serial <= serial; work = work->next)
        if (device_of_work(work) == device)
            return false;
    return engine.devices[device].running_kernels == 0;
}

CUresult engine_drain_device(int device, bool holds_context_lock)
{
    uint64_t serial = engine.devices[device].drain_serial = hurry(device);
    engine.drainers++;
    engine.devices[device].drainers++;
    driver.is_loading[device] |= holds_context_lock;
    while (!driver.is_exiting && (engine.is_executing || !is_drained(device, serial)))
        if (is_drained(device, serial))
            engine_interrupt(); /* other devices' kernels may run for ever */
        else
            driver_wait();
    engine.devices[device].drainers--;
    engine.drainers--;
    if (holds_context_lock) {
        driver.is_loading[device] = false;
        wake_callers();
    }
    wake_engine();
    return outcome(device);
}

CUresult engine_drain(bool holds_context_lock)
{
    return engine_drain_device(current_device(), holds_context_lock);
}

void engine_interrupt(void)
{
    engine.interrupters++;
    while (engine.is_executing)
        driver_wait();
    engine.interrupters--;
    wake_engine();
}

void engine_pause(bool paused)
{
    if (paused && !engine.paused_since_ns) {
        engine.paused_since_ns = now_ns();
        bus_deliver_all(EVERY_DEVICE);
    } else if (!paused && engine.paused_since_ns) {
        grids_discount(now_ns() - engine.paused_since_ns);
        engine.paused_since_ns = 0;
    }
}

void engine_arm_fault(int device, enum gpusim_fault kind, uint64_t after)
{
    scheduler_arm_fault(device, kind, after);
    if (retire_work(NULL))
        wake_callers();
}

uint64_t engine_running_ns(void)
{
    uint64_t now = engine.paused_since_ns ? engine.paused_since_ns : now_ns(), longest = 0;
    for (int device = 0; device < settings.devices; device++)
        longest = larger(longest, grids_oldest_run_ns(device, now));
    return longest;
}
