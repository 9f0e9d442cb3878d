/* Kernels that talk to the host, or from block to block, while they run. */
#include "kernels.cuh"

static __device__ uint32_t poll_host(const ring *ring, uint32_t done, ring_flaw flaw)
{
    const uint32_t *word = threadIdx.x == 0 ? &ring->posted : &ring->stop;
    for (uint64_t began = now_ns();;) {
        uint32_t value = 0;
        if (threadIdx.x < 2)
            value = flaw == FLAW_NO_HOST_ACQUIRE       ? load_relaxed(word)
                    : flaw == FLAW_NARROW_HOST_ACQUIRE ? acquire_gpu(word)
                                                       : acquire_system(word);
        uint32_t posted = __shfl_sync(~0u, value, 0);
        if (posted != done)
            return posted;
        if (__any_sync(~0u, (threadIdx.x == 1 && value) || now_ns() - began > PATIENCE_NS))
            return RING_STOPPED;
    }
}

static __device__ uint32_t poll_handoff(const handoff *handoff, uint32_t done, ring_flaw flaw)
{
    for (;;) {
        uint32_t passed = flaw == FLAW_NO_HANDOFF_ACQUIRE ? load_relaxed(&handoff->passed)
                                                          : acquire_gpu(&handoff->passed);
        passed = __shfl_sync(~0u, passed, 0);
        if (passed != done)
            return passed;
    }
}

static __device__ void publish_replies(ring *ring, uint32_t count, ring_flaw flaw)
{
    if (flaw == FLAW_NARROW_HOST_FENCE)
        __threadfence();
    else if (flaw != FLAW_NO_HOST_FENCE)
        asm volatile("fence.acq_rel.sys;" ::: "memory");
    store_relaxed(&ring->replied, count);
}

static __device__ void pass_on(handoff *handoff, uint32_t count, ring_flaw flaw)
{
    if (flaw == FLAW_NO_HANDOFF_RELEASE)
        store_relaxed(&handoff->passed, count);
    else
        release_gpu(&handoff->passed, count);
}

/* Every access to a slot or to `end` is strong, so that a flaw shows as wrong data, not as a race.
 */
KERNEL serve_ring(ring *ring, handoff *handoff, ring_flaw flaw)
{
    __shared__ volatile uint32_t end;
    const bool takes = blockIdx.x == 0, replies = blockIdx.x == gridDim.x - 1;
    if (threadIdx.x == 0) {
        end = 0;
        if (replies)
            store_relaxed(&ring->ready, 1);
    }
    for (uint32_t done = 0, until;; done = until) {
        if (threadIdx.x < 32) {
            until = takes ? poll_host(ring, done, flaw) : poll_handoff(handoff, done, flaw);
            if (threadIdx.x == 0)
                end = until == RING_STOPPED ? until : min(until, done + BATCH_SLOTS);
        }
        if (flaw != FLAW_NO_BARRIER_AFTER_POLL)
            __syncthreads();
        __syncwarp();
        until = end;
        if (until == RING_STOPPED)
            break;
        uint32_t index = done + threadIdx.x / SLOT_WORDS, slot = index % RING_SLOTS;
        uint32_t column = threadIdx.x % SLOT_WORDS;
        if (index < until && (takes || replies)) {
            uint32_t *request = &ring->requests[slot][column],
                     *held = &handoff->words[slot][column];
            uint32_t word = !takes                           ? load_relaxed(held)
                            : flaw == FLAW_NON_COHERENT_LOAD ? __ldg(request)
                                                             : load_relaxed(request);
            store_relaxed(replies ? &ring->replies[slot][column] : held,
                          replies ? REPLY_TO(word) : word);
        }
        if (threadIdx.x == 0 && replies && flaw == FLAW_NO_BARRIER_BEFORE_REPLY)
            publish_replies(ring, until, flaw);
        __syncthreads();
        if (threadIdx.x == 0 && replies && flaw != FLAW_NO_BARRIER_BEFORE_REPLY)
            publish_replies(ring, until, flaw);
        else if (threadIdx.x == 0 && takes && !replies)
            pass_on(handoff, until, flaw);
    }
    if (threadIdx.x == 0 && takes)
        pass_on(handoff, RING_STOPPED, flaw);
}

static __device__ bool pass_gate(gate *gate)
{
    store_relaxed(&gate->ready, 1);
    return await([=] { return acquire_system(&gate->go) != 0; });
}

KERNEL wait_at_gate(gate *gate)
{
    if (pass_gate(gate))
        store_relaxed(&gate->result, 1);
}

/* Polls the host's clock, in `pair`, and answers each reading with a heartbeat. */
KERNEL beat_at_gate(gate *gate)
{
    if (threadIdx.x != 0)
        return;
    store_relaxed(&gate->ready, 1);
    uint32_t beats = 0;
    uint64_t last = 0;
    await([&] {
        uint64_t clock;
        asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(clock) : "l"(gate->pair) : "memory");
        if (clock != last)
            store_relaxed(&gate->result, ++beats);
        last = clock;
        return acquire_system(&gate->go) != 0;
    });
}

KERNEL open_gate(gate *gate)
{
    store_relaxed(&gate->go, 1);
}

/* These two run on different devices. `pair` says which scope is too narrow, if any. */
KERNEL hand_to_other_device(gate *gate)
{
    await([=] { return load_relaxed(&gate->ready) != 0; });
    gate->chain[0][0] = 7;
    if (gate->pair[0] == NARROW_RELEASE)
        __threadfence();
    else
        __threadfence_system();
    store_relaxed(&gate->go, 1);
    await([=] { return load_relaxed(&gate->result) != 0; });
}

KERNEL take_from_other_device(gate *gate)
{
    const bool is_narrow = gate->pair[0] == NARROW_ACQUIRE;
    store_relaxed(&gate->ready, 1);
    if (await(
            [=] { return (is_narrow ? acquire_gpu(&gate->go) : acquire_system(&gate->go)) != 0; }))
        store_relaxed(&gate->result, load_plain(&gate->chain[0][0]));
}

/* The first read of an address, with and without an acquire before it. */
KERNEL read_after_relaxed(gate *gate)
{
    store_relaxed(&gate->ready, 1);
    if (await([=] { return load_relaxed(&gate->go) != 0; }))
        gate->result = load_plain(&gate->chain[0][0]);
}

KERNEL read_after_fence(gate *gate)
{
    store_relaxed(&gate->ready, 1);
    await([=] { return load_relaxed(&gate->go) != 0; });
    asm volatile("fence.acq_rel.sys;" ::: "memory");
    gate->result = load_plain(&gate->chain[0][0]);
}

/* The host reads `ready` before it says go. */
KERNEL overwrite_after_relaxed(gate *gate)
{
    store_relaxed(&gate->ready, 1);
    if (await([=] { return load_relaxed(&gate->go) != 0; }))
        store_relaxed(&gate->ready, 2);
}

KERNEL overwrite_after_acquire(gate *gate)
{
    store_relaxed(&gate->ready, 1);
    if (await([=] { return acquire_system(&gate->go) != 0; }))
        store_relaxed(&gate->ready, 2);
}

/* The flag is in device memory, where a copy raises it. */
KERNEL read_after_copy(gate *gate, const uint32_t *flag)
{
    store_relaxed(&gate->ready, 1);
    await([=] { return load_relaxed(&gate->go) != 0 || acquire_system(flag) != 0; });
    gate->result = load_plain(&gate->chain[0][0]);
}

/* One round trip for the gate, two down the chain, and one for the three loads in flight. */
KERNEL follow_chain(gate *gate)
{
    if (!pass_gate(gate))
        return;
    uint32_t link = load_relaxed(&gate->chain[0][0]);
    link = load_relaxed(&gate->chain[0][link]);
    uint32_t a = load_relaxed(&gate->chain[1][link]), b = load_relaxed(&gate->chain[2][link]);
    uint32_t c = load_relaxed(&gate->chain[3][link]);
    __threadfence_system();
    store_relaxed((uint32_t *)gate->echo, a + b + c);
    release_system(&gate->result, 1);
}

template <bool as_scalar> static __device__ void echo_pairs(gate *gate)
{
    store_relaxed(&gate->ready, 1);
    uint64_t count = 0;
    await([&] {
        uint64_t low, high;
        count++;
        if (as_scalar)
            asm volatile("{ .reg .b128 t; ld.relaxed.sys.b128 t, [%2]; mov.b128 {%0, %1}, t;\n"
                         "mov.b128 t, {%4, %4}; st.relaxed.sys.b128 [%3], t; }"
                         : "=l"(low), "=l"(high)
                         : "l"(gate->pair), "l"(gate->echo), "l"(count));
        else
            asm volatile("ld.relaxed.sys.v2.u64 {%0, %1}, [%2];\n"
                         "st.relaxed.sys.v2.u64 [%3], {%4, %4};"
                         : "=l"(low), "=l"(high)
                         : "l"(gate->pair), "l"(gate->echo), "l"(count));
        if (low != high)
            store_relaxed(&gate->result, 1);
        return load_relaxed(&gate->go) != 0;
    });
}

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204
KERNEL echo_scalars(gate *gate)
{
    echo_pairs<true>(gate);
}
#endif

KERNEL echo_vectors(gate *gate)
{
    echo_pairs<false>(gate);
}

KERNEL compare_lanes(gate *gate)
{
    store_relaxed(&gate->ready, 1);
    uint32_t same = 0;
    for (uint64_t began = now_ns();
         __all_sync(~0u, !load_relaxed(&gate->go) && now_ns() - began < PATIENCE_NS);) {
        __match_all_sync(~0u, *(volatile uint64_t *)gate->pair, (int *)&same);
        if (!same)
            store_relaxed(&gate->result, 1);
    }
}

/* Each block writes its own word and reads the other's. With fences, one must see the other. */
KERNEL store_then_load(litmus_test *test)
{
    uint32_t *own = blockIdx.x ? test->second : test->first;
    uint32_t *other = blockIdx.x ? test->first : test->second;
    for (int round = 0; round < LITMUS_ROUNDS; round++) {
        if (round > 0)
            await([=] { return load_relaxed(&other[round - 1]) != 0; });
        store_relaxed(&own[round], 1);
        if (test->kind == LITMUS_FENCED)
            __threadfence();
        test->seen[blockIdx.x][round] = load_relaxed(&other[round]);
    }
}

/* Counts the blocks that gave up waiting for all the others to start. */
KERNEL meet(uint32_t *counts)
{
    atomicAdd(&counts[0], 1);
    for (int turn = 0; turn < 2000; turn++)
        if (load_relaxed(&counts[0]) == gridDim.x)
            return;
    atomicAdd(&counts[1], 1);
}
