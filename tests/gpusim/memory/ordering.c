#include "memory/ordering.h"

#include "base/map.h"
#include "memory/bus.h"
#include "memory/trace.h"
#include "ptx/syntax.h"

#include <cuda.h>

/* What a reader of one value may come to know. */
struct message {
    struct knowledge *to_gpu, *to_block;
    uint32_t block;
};

struct location {
    struct message current, previous; /* a stale load reads the previous value */
    uint32_t writer;
};

/* Once the device is idle, every later launch knows all that these could tell it. */
enum { LOCATIONS_KEPT = 1 << 12 };

struct knowledge *known_to_host;
static struct knowledge *known_at_last_copy;
static struct map locations = { .value_size = sizeof(struct location) };

static void forget(struct knowledge **set)
{
    knowledge_assign(set, NULL);
}

static void learn(struct warp *warp, uint32_t lane, struct knowledge *set)
{
    struct thread *thread = &warp->threads[lane];
    if (!set || thread->acquired[set->serial % COUNT_OF(thread->acquired)] == set->serial)
        return;
    thread->acquired[set->serial % COUNT_OF(thread->acquired)] = set->serial;
    knowledge_merge(&thread->known, set);
    thread->view = larger(thread->view, set->view);
    warp->informed |= 1u << lane;
}

static void raise_view(struct warp *warp, uint32_t lane, uint64_t view)
{
    if (view > view_of(warp, lane)) {
        warp->threads[lane].view = view;
        warp->informed |= 1u << lane;
    }
}

/* Adds what the lanes know beyond their block's knowledge, and what the `doers` have done. */
static void gather(struct knowledge **to, const struct warp *warp, uint32_t lanes, uint32_t doers)
{
    const struct knowledge *last = NULL;
    uint64_t view = 0;
    FOR_LANES(lane, lanes & warp->informed) {
        const struct thread *thread = &warp->threads[lane];
        if (thread->known != last)
            knowledge_merge(to, thread->known);
        last = thread->known;
        view = larger(view, thread->view);
    }
    if (doers || view)
        knowledge_add_lanes(to, warp->first_thread, doers, machine.clock, view);
}

/* Hardware lets one thread fence and, after a barrier, another raise the flag. */
static void gather_releases(struct knowledge **to, const struct warp *warp, uint32_t lanes)
{
    const struct knowledge *last = NULL;
    FOR_LANES(lane, lanes & warp->releasing) {
        if (warp->threads[lane].released_to_gpu != last)
            knowledge_merge(to, warp->threads[lane].released_to_gpu);
        last = warp->threads[lane].released_to_gpu;
    }
}

/* `known` and `released` already hold what these lanes had. */
static void share(struct warp *warp, uint32_t lanes, struct knowledge *known,
                  struct knowledge *released)
{
    FOR_LANES(lane, lanes) {
        struct thread *thread = &warp->threads[lane];
        knowledge_assign(&thread->known, known);
        knowledge_assign(&thread->released_to_gpu, released);
        thread->view = known ? known->view : 0;
    }
    warp->informed |= lanes;
    warp->releasing |= released ? lanes : 0;
}

void ordering_sync_warp(struct warp *warp, uint32_t lanes)
{
    struct knowledge *known = NULL, *released = NULL;
    gather(&known, warp, lanes, lanes);
    gather_releases(&released, warp, lanes);
    share(warp, lanes, known, released);
    knowledge_drop(known);
    knowledge_drop(released);
}

void ordering_reach_barrier(struct warp *warp, uint32_t lanes, struct barrier *barrier)
{
    gather(&barrier->known, warp, lanes, barrier->expected ? lanes : 0);
    gather_releases(&barrier->released, warp, lanes);
}

void ordering_leave_barrier(struct warp *warp, uint32_t lanes, const struct barrier *barrier)
{
    share(warp, lanes, barrier->known, barrier->released);
}

static void forget_own_knowledge(struct warp *warp)
{
    FOR_LANES(lane, warp->informed)
        forget(&warp->threads[lane].known);
    FOR_LANES(lane, warp->releasing) {
        forget(&warp->threads[lane].released_to_gpu);
        forget(&warp->threads[lane].released_to_block);
    }
    warp->informed = warp->releasing = 0;
}

void ordering_open_block_barrier(struct block *block, const struct barrier *barrier)
{
    block->last_barrier = machine.clock;
    knowledge_merge(&block->known, barrier->known);
    knowledge_merge(&block->released, barrier->released);
    for (uint32_t index = 0; index < block->warp_count; index++) {
        struct warp *warp = block->warps[index];
        gather(&block->known, warp, ~warp->live, 0);
        forget_own_knowledge(warp);
    }
    knowledge_add_block(&block->known, block->serial, machine.clock);
}

void ordering_start_block(struct block *block)
{
    block->started = machine.clock;
    block->last_barrier = 0;
    knowledge_add_floor(&block->known, block->grid->started);
}

void ordering_end_block(struct block *block)
{
    for (uint32_t index = 0; index < block->warp_count; index++) {
        struct warp *warp = block->warps[index];
        forget_own_knowledge(warp);
        for (int lane = 0; lane < WARP_SIZE; lane++) {
            for (int scope = SCOPE_BLOCK; scope <= SCOPE_SYSTEM; scope++)
                forget(&warp->threads[lane].observed[scope]);
            warp->threads[lane] = (struct thread){ 0 };
        }
    }
    for (int number = 0; number < BARRIER_COUNT; number++) {
        forget(&block->barriers[number].known);
        forget(&block->barriers[number].released);
    }
    forget(&block->known);
    forget(&block->released);
}

static void drop_message(struct message message)
{
    knowledge_drop(message.to_gpu);
    knowledge_drop(message.to_block);
}

static void drop_location(void *value)
{
    const struct location *location = value;
    drop_message(location->current);
    drop_message(location->previous);
}

void ordering_end_grid(bool device_is_idle)
{
    knowledge_add_floor(&known_to_host, machine.clock);
    if (device_is_idle && locations.count > LOCATIONS_KEPT)
        map_clear(&locations, drop_location);
}

void ordering_note_copy(void)
{
    knowledge_assign(&known_at_last_copy, known_to_host);
    knowledge_add_lanes(&known_at_last_copy, 0, 0, 0, ++machine.clock);
}

/* Lanes that fence in one instruction share the result, as they do in hardware. */
struct knowledge *ordering_release(struct warp *warp, uint32_t lanes, enum scope scope)
{
    struct knowledge *released = knowledge_keep(warp->block->known);
    gather(&released, warp, lanes, lanes);
    if (scope == SCOPE_SYSTEM) {
        machine.totals.system_fences++;
        knowledge_merge(&known_to_host, released);
        bus_deliver_known(device_of(warp), released);
        if (machine.is_tracing)
            trace_system_fence(warp, lanes, released);
    }
    return released;
}

void ordering_write(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t key,
                    struct knowledge *released, bool is_atomic)
{
    const struct thread *thread = &warp->threads[lane];
    struct knowledge *to_block = released ? released : thread->released_to_block, *to_gpu = NULL;
    if (in->scope >= SCOPE_GPU)
        to_gpu = released                  ? released
                 : thread->released_to_gpu ? thread->released_to_gpu
                                           : warp->block->released;
    struct location *location =
        to_gpu || to_block ? map_insert(&locations, key) : map_find(&locations, key);
    if (!location)
        return;
    struct message *message = &location->current;
    drop_message(location->previous);
    location->previous = *message;
    /* A release carries on through atomics, and through its own thread's later stores. */
    bool carries_on = is_atomic || location->writer == warp->first_thread + lane;
    message->to_gpu = carries_on ? knowledge_keep(message->to_gpu) : NULL;
    message->to_block = carries_on ? knowledge_keep(message->to_block) : NULL;
    knowledge_merge(&message->to_gpu, to_gpu);
    if (to_block) {
        if (message->block != warp->block->serial)
            forget(&message->to_block);
        knowledge_merge(&message->to_block, to_block);
        message->block = warp->block->serial;
    }
    location->writer = warp->first_thread + lane;
}

static void observe(struct warp *warp, uint32_t lane, const struct instruction *in,
                    struct knowledge *set, enum scope needed)
{
    if (!set || in->scope < needed)
        return;
    if (in->acquires)
        learn(warp, lane, set);
    else
        knowledge_merge(&warp->threads[lane].observed[needed], set);
}

void ordering_read(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t key,
                   bool was_stale)
{
    if (known_at_last_copy && known_at_last_copy->view > warp->block->grid->started)
        observe(warp, lane, in, known_at_last_copy, SCOPE_GPU);
    const struct location *location = map_find(&locations, key);
    /* Between devices only system scope counts, which passes through `known_to_host`. */
    if (!location ||
        (settings.devices > 1 && device_of_thread(location->writer) != device_of(warp)))
        return;
    const struct message *message = was_stale ? &location->previous : &location->current;
    observe(warp, lane, in, message->to_gpu, SCOPE_GPU);
    if (message->block == warp->block->serial)
        observe(warp, lane, in, message->to_block, SCOPE_BLOCK);
}

void ordering_read_from_host(struct warp *warp, uint32_t lane, const struct instruction *in,
                             struct knowledge *known, uint64_t view)
{
    struct thread *thread = &warp->threads[lane];
    if (in->scope != SCOPE_SYSTEM)
        return;
    if (in->acquires) {
        learn(warp, lane, known);
        raise_view(warp, lane, view);
    } else if (view > thread->observed_view) {
        /* The host's knowledge only grows, so the latest is all there is to keep. */
        knowledge_assign(&thread->observed[SCOPE_SYSTEM], known);
        thread->observed_view = view;
    }
}

static void acquire_observed(struct warp *warp, uint32_t lane, enum scope scope)
{
    struct thread *thread = &warp->threads[lane];
    for (unsigned needed = SCOPE_BLOCK; needed <= scope; needed++) {
        learn(warp, lane, thread->observed[needed]);
        forget(&thread->observed[needed]);
    }
    if (scope == SCOPE_SYSTEM)
        raise_view(warp, lane, thread->observed_view);
}

enum { IS_SEQUENTIAL = 1 };

static void run_fence(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    machine.clock++;
    if (machine.is_tracing)
        trace_await_loads(warp);
    FOR_LANES(lane, in->acquires ? lanes : 0) {
        acquire_observed(warp, lane, in->scope);
        if (in->mode == IS_SEQUENTIAL && in->scope >= SCOPE_GPU)
            raise_view(warp, lane, machine.clock);
    }
    if (!in->releases)
        return;
    struct knowledge *released = ordering_release(warp, lanes, in->scope);
    FOR_LANES(lane, lanes) {
        knowledge_assign(&warp->threads[lane].released_to_block, released);
        if (in->scope >= SCOPE_GPU)
            knowledge_assign(&warp->threads[lane].released_to_gpu, released);
    }
    warp->releasing |= lanes;
    knowledge_drop(released);
    if (in->mode == IS_SEQUENTIAL)
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static void run_fence_too_new(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    raise_error(warp, __builtin_ctz(lanes), in, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                "fence.acquire and fence.release need sm_90");
}

bool decode_fence(struct instruction *in, struct syntax *syntax)
{
    enum { SC, ACQUIRE_RELEASE, ACQUIRE, RELEASE };
    int kind = SC;
    if (opcode_is(syntax, "membar")) {
        in->scope = take_among(syntax, "cta gl sys") + 1;
    } else if (opcode_is(syntax, "fence")) {
        in->scope = take_among(syntax, "cta gpu sys") + 1;
        kind = take_among(syntax, "sc acq_rel acquire release");
    }
    in->mode = kind == SC ? IS_SEQUENTIAL : 0;
    in->acquires = kind != RELEASE;
    in->releases = kind != ACQUIRE;
    in->run = kind >= ACQUIRE && syntax->module->target < 90 ? run_fence_too_new : run_fence;
    return in->scope != SCOPE_NONE;
}
