/* Picks the warp to run next, at random, and injects GPUSIM_FAULT. */
#include "machine/machine.h"
#include "memory/bus.h"

#include <cuda.h>

enum {
    SLICES_PER_SWEEP = 8,
    POLLS_BEFORE_SLEEP = 6,
    LONGEST_SLICE = 400,
    LONGEST_STALL = 400,  /* slices */
    TURN_NS = 200000,     /* then the engine sees to its streams */
    IDLE_SPIN_NS = 30000, /* after work; then the host's threads get the processor */
};

struct machine machine;

struct queue {
    struct warp **warps;
    uint32_t count, capacity;
};

static struct queue busy, idle, frozen;
static struct warp *stalled;
static uint32_t stall_left;

static void push(struct queue *queue, struct warp *warp)
{
    if (queue->count == queue->capacity) {
        queue->capacity = larger(64, 2 * queue->capacity);
        queue->warps = reallocate(queue->warps, queue->capacity, sizeof *queue->warps);
    }
    queue->warps[queue->count++] = warp;
}

static struct warp *pop_any(struct queue *queue)
{
    uint32_t index = random_below(&machine.random, queue->count);
    struct warp *warp = queue->warps[index];
    queue->warps[index] = queue->warps[--queue->count];
    return warp;
}

/* Drops them if `to` is null. */
static void move_warps(int device, struct queue *from, struct queue *to)
{
    for (uint32_t index = from->count; index-- > 0;) {
        struct warp *warp = from->warps[index];
        if (device_of(warp) != device)
            continue;
        from->warps[index] = from->warps[--from->count];
        if (to)
            push(to, warp);
    }
}

static bool has_warp_of(const struct queue *queue, int device)
{
    for (uint32_t index = 0; index < queue->count; index++)
        if (device_of(queue->warps[index]) == device)
            return true;
    return false;
}

static void end_stall(void)
{
    if (stalled)
        push(&busy, stalled);
    stalled = NULL;
}

void scheduler_wake(struct warp *warp)
{
    if (warp->is_queued)
        return;
    warp->is_queued = true;
    warp->block->queued_warps++;
    push(&busy, warp);
}

static struct warp *pick(void)
{
    if (stalled && (stall_left-- == 0 || busy.count + idle.count == 0))
        end_stall();
    /* Now and then one warp falls far behind, as a missing barrier would let it. */
    if (!stalled && busy.count > 1 && !machine.is_tracing && one_in(&machine.random, 512)) {
        stalled = pop_any(&busy);
        stall_left = random_below(&machine.random, LONGEST_STALL);
    }
    if (idle.count > 0 && (busy.count == 0 || one_in(&machine.random, 16)))
        return pop_any(&idle);
    return busy.count > 0 ? pop_any(&busy) : NULL;
}

static bool fault_is_armed(const struct device *device)
{
    return machine.fault_clock_runs && device->fault != GPUSIM_NO_FAULT;
}

static void unqueue(int number, struct queue *to)
{
    end_stall();
    move_warps(number, &busy, to);
    move_warps(number, &idle, to);
}

static void clear_up_after_error(int number)
{
    unqueue(number, NULL);
    move_warps(number, &frozen, NULL);
    machine.devices[number].zombie_wakes_ns = 0;
    bus_lose_some(number);
    grids_abandon(number);
}

static void strike(int number)
{
    struct device *device = &machine.devices[number];
    enum gpusim_fault kind = device->fault;
    device->fault = GPUSIM_NO_FAULT;
    machine.totals.faults++;
    if (kind == GPUSIM_ECC || kind == GPUSIM_ILLEGAL) {
        device->error =
            kind == GPUSIM_ECC ? CUDA_ERROR_ECC_UNCORRECTABLE : CUDA_ERROR_ILLEGAL_ADDRESS;
        note("injected fault: error %d", device->error);
        clear_up_after_error(number);
        return;
    }
    note("injected fault: the running kernels go silent");
    unqueue(number, &frozen);
    grids_freeze(number, true);
    if (kind == GPUSIM_HANG) {
        move_warps(number, &frozen, NULL);
        device->zombie_wakes_ns = 0;
        bus_deliver_all(number);
        return;
    }
    bus_withhold(number, true);
    device->zombie_wakes_ns = settings.zombie_ns ? now_ns() + settings.zombie_ns : UINT64_MAX;
}

/* With no warp to strike, it waits for the next launch. */
static void strike_if_due(int number)
{
    const struct device *device = &machine.devices[number];
    if (fault_is_armed(device) && device->busy_instructions >= device->fault_after &&
        ((stalled && device_of(stalled) == number) || has_warp_of(&busy, number) ||
         has_warp_of(&idle, number)))
        strike(number);
}

void scheduler_wake_zombie(int device)
{
    if (!machine.devices[device].zombie_wakes_ns)
        return;
    machine.devices[device].zombie_wakes_ns = 0;
    move_warps(device, &frozen, &busy);
    bus_withhold(device, false);
    grids_freeze(device, false);
}

static void put_back(struct warp *warp)
{
    struct block *block = warp->block;
    if (warp->group_count > 0) {
        push(warp_is_idle(warp) ? &idle : &busy, warp);
        return;
    }
    warp->is_queued = false;
    if (--block->queued_warps > 0)
        return;
    if (block->live_threads > 0)
        report_deadlock(block);
    block_finish(block);
}

/* Says whether the warp did more than wait. */
static bool run_slice(struct warp *warp)
{
    const int number = device_of(warp);
    struct device *device = &machine.devices[number];
    uint32_t budget = 1 + random_below(&machine.random, LONGEST_SLICE);
    bool counts = machine.fault_clock_runs, was_idle = warp_is_idle(warp);
    if (fault_is_armed(device) && !was_idle)
        budget = smaller(budget, device->fault_after - device->busy_instructions);
    uint32_t done = warp_run(warp, budget);
    bool worked = !warp_is_idle(warp);
    machine.working_slices += worked;
    if (counts && !was_idle) {
        device->busy_instructions += done;
        machine.totals.busy_instructions += done;
    }
    if (device->error) {
        clear_up_after_error(number);
        return true;
    }
    put_back(warp);
    strike_if_due(number);
    return worked;
}

static enum activity run_turn(void)
{
    uint64_t began = machine.now_ns, last_work = 0, idle_slices = 0;
    for (;;) {
        bool worked = false;
        for (int slice = 0; slice < SLICES_PER_SWEEP; slice++) {
            struct warp *warp = pick();
            if (!warp)
                return ACTIVITY_NONE;
            worked |= run_slice(warp);
        }
        machine.now_ns = now_ns();
        bus_deliver_due();
        idle_slices += SLICES_PER_SWEEP;
        if (worked || stalled) {
            last_work = machine.now_ns;
            idle_slices = 0;
        }
        /* On a busy machine a sleep can last milliseconds, so first every poller has a good look.
         */
        if (machine.now_ns - last_work > IDLE_SPIN_NS &&
            idle_slices >= POLLS_BEFORE_SLEEP * (uint64_t)idle.count)
            return ACTIVITY_IDLE;
        if (machine.now_ns - began > TURN_NS && idle_slices == 0)
            return ACTIVITY_BUSY;
    }
}

void scheduler_arm_fault(int number, enum gpusim_fault kind, uint64_t after)
{
    struct device *device = &machine.devices[number];
    device->fault = kind;
    device->fault_after =
        device->busy_instructions + smaller(after, UINT64_MAX - device->busy_instructions);
    machine.fault_clock_runs = true;
    strike_if_due(number);
}

enum activity machine_run(void)
{
    machine.now_ns = now_ns();
    for (int number = 0; number < settings.devices; number++) {
        struct device *device = &machine.devices[number];
        if (device->zombie_wakes_ns && machine.now_ns >= device->zombie_wakes_ns)
            scheduler_wake_zombie(number);
        if (settings.watchdog_ns &&
            grids_oldest_run_ns(number, machine.now_ns) > settings.watchdog_ns) {
            note("the watchdog killed a kernel: error %d", CUDA_ERROR_LAUNCH_TIMEOUT);
            device->error = CUDA_ERROR_LAUNCH_TIMEOUT;
            clear_up_after_error(number);
        }
        strike_if_due(number);
    }
    return run_turn();
}
