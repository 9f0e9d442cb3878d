/* Correct protocols pass, and each missing fence, acquire or barrier gives wrong data. */
#include "ring.h"

enum { SEEDS = 8 };

struct trial {
    unsigned blocks;
    enum ring_flaw flaw;
};

static int ring_goes_wrong(const void *argument)
{
    const struct trial *trial = argument;
    struct server server = server_start(trial->blocks, trial->flaw);
    if (!server_exchange(&server, 2000))
        return 1;
    server_stop(&server);
    return 0;
}

/* Whether the body gives 1 under any seed. It must give 0 otherwise. */
static bool ever(int (*body)(const void *), const void *argument, unsigned seeds)
{
    for (unsigned seed = 1; seed <= seeds; seed++) {
        struct outcome outcome = in_child(body, argument, seed);
        cr_assert(outcome.status == 0 || outcome.status == 1, "seed %u: status %d: %s", seed,
                  outcome.status, outcome.errors);
        if (outcome.status == 1)
            return true;
    }
    return false;
}

Test(conformance, a_correct_ring_passes)
{
    open_driver();
    cr_expect_not(ever(ring_goes_wrong, &(struct trial){ 1, FLAW_NONE }, 3));
    cr_expect_not(ever(ring_goes_wrong, &(struct trial){ 4, FLAW_NONE }, 3));
}

Test(hostility, every_flaw_in_a_ring_shows)
{
    need_simulator();
    for (enum ring_flaw flaw = FLAW_NONE + 1; flaw < FLAW_COUNT; flaw++)
        cr_expect(ever(ring_goes_wrong, &(struct trial){ 2, flaw }, 3), "flaw %d", flaw);
}

static struct gate *start_at_gate(const char *kernel, unsigned threads)
{
    CUdeviceptr address;
    open_gpu(protocols_image);
    struct gate *gate = mapped_zeros(sizeof *gate, &address);
    OK(cu.LaunchKernel(kernel_named(kernel), 1, 1, 1, threads, 1, 1, 0, NULL,
                       (void *[]){ &address }, NULL));
    OK(await_word(NULL, &gate->ready, 1, 10) ? CUDA_SUCCESS : CUDA_ERROR_TIMEOUT);
    return gate;
}

static void open_gate(struct gate *gate)
{
    __atomic_store_n(&gate->go, 1, __ATOMIC_RELEASE);
    OK(cu.CtxSynchronize());
}

static int first_read_is_stale(const void *kernel)
{
    struct gate *gate = start_at_gate(kernel, 1);
    sleep_us(5000);
    gate->chain[0][0] = 7;
    open_gate(gate);
    return gate->result != 7;
}

Test(hostility, the_first_read_of_an_address_can_be_stale)
{
    need_simulator();
    cr_expect(ever(first_read_is_stale, "read_after_relaxed", SEEDS));
}

Test(conformance, a_fence_after_a_relaxed_load_acquires)
{
    open_driver();
    cr_expect_not(ever(first_read_is_stale, "read_after_fence", 4));
}

static int overwrite_what_the_host_reads(const void *kernel)
{
    struct gate *gate = start_at_gate(kernel, 1);
    SIMULATOR(host_reads, host_reads)(&gate->ready, sizeof gate->ready);
    open_gate(gate);
    return gate->ready != 2;
}

Test(hostility, a_store_over_what_the_host_reads_needs_an_acquire)
{
    need_simulator();
    cr_expect_not(ever(overwrite_what_the_host_reads, "overwrite_after_acquire", 4));
    expect_abort(in_child(overwrite_what_the_host_reads, "overwrite_after_relaxed", 1),
                 "the host's read");
}

static int read_after_copy_is_stale(const void *unused)
{
    CUdeviceptr address;
    (void)unused;
    open_gpu(protocols_image);
    struct gate *gate = mapped_zeros(sizeof *gate, &address);
    CUdeviceptr flag = device_zeros(sizeof(uint32_t));
    CUstream stream = new_stream();
    OK(cu.LaunchKernel(kernel_named("read_after_copy"), 1, 1, 1, 1, 1, 1, 0, stream,
                       (void *[]){ &address, &flag }, NULL));
    OK(await_word(stream, &gate->ready, 1, 10) ? CUDA_SUCCESS : CUDA_ERROR_TIMEOUT);
    sleep_us(5000);
    gate->chain[0][0] = 7;
    OK(cu.MemcpyHtoD(flag, &(uint32_t){ 1 }, sizeof(uint32_t)));
    OK(cu.CtxSynchronize());
    return gate->result != 7;
}

/* No driver promises to copy while a kernel runs, so this is not asked of any device. */
Test(hostility, a_flag_raised_by_a_copy_still_publishes)
{
    need_simulator();
    cr_expect_not(ever(read_after_copy_is_stale, NULL, 4));
}

typedef uint64_t pair __attribute__((vector_size(16), may_alias));

struct tears {
    bool on_gpu, on_host;
};

/* Keeps both halves equal, in one store, until it has seen what it wants or has tried enough. */
static struct tears look_for_tears(const char *kernel, unsigned threads, struct tears wanted)
{
    struct gate *gate = start_at_gate(kernel, threads);
    struct tears seen = { false, false };
    bool wants_any = wanted.on_gpu || wanted.on_host;
    for (uint64_t count = 1; count < (wants_any ? 20000 : 1000); count++) {
        *(volatile pair *)gate->pair = (pair){ count, count };
        sleep_us(10);
        pair echo = *(volatile pair *)gate->echo;
        seen.on_host |= echo[0] != echo[1];
        seen.on_gpu = __atomic_load_n(&gate->result, __ATOMIC_RELAXED);
        if (wants_any && seen.on_gpu >= wanted.on_gpu && seen.on_host >= wanted.on_host)
            break;
    }
    open_gate(gate);
    return seen;
}

Test(conformance, sixteen_byte_scalars_do_not_tear)
{
    if (CUDA_VERSION < 12040)
        cr_skip_test("16-byte scalars need nvcc 12.4 or later");
    struct tears seen = look_for_tears("echo_scalars", 1, (struct tears){ false, false });
    cr_expect_not(seen.on_gpu);
    cr_expect_not(seen.on_host);
}

Test(hostility, vectors_tear_in_both_directions)
{
    need_simulator();
    struct tears seen = look_for_tears("echo_vectors", 1, (struct tears){ true, true });
    cr_expect(seen.on_gpu);
    cr_expect(seen.on_host);
}

Test(hostility, lanes_see_host_memory_at_different_moments)
{
    need_simulator();
    cr_expect(look_for_tears("compare_lanes", 32, (struct tears){ true, false }).on_gpu);
}

static uint32_t rounds_where_both_miss(enum litmus kind)
{
    static struct litmus_test test;
    uint32_t count = 0;
    test.kind = kind;
    open_gpu(protocols_image);
    run_on("store_then_load", 2, 1, &test, sizeof test);
    for (int round = 0; round < LITMUS_ROUNDS; round++)
        count += !test.seen[0][round] && !test.seen[1][round];
    return count;
}

Test(conformance, sequential_fences_order_a_store_before_a_load)
{
    cr_expect_eq(rounds_where_both_miss(LITMUS_FENCED), 0);
}

Test(hostility, stores_reach_other_blocks_late)
{
    need_simulator();
    cr_expect_gt(rounds_where_both_miss(LITMUS_RELAXED), 0);
}

Test(hostility, only_cooperative_blocks_are_sure_to_meet)
{
    uint32_t counts[2] = { 0 };
    need_simulator();
    open_gpu(protocols_image);
    run_on("meet", 16, 1, counts, sizeof counts);
    cr_expect_eq(counts[1], 0);
    CUdeviceptr address = device_zeros(sizeof counts);
    OK(cu.LaunchKernel(kernel_named("meet"), 16, 1, 1, 1, 1, 1, 0, NULL, (void *[]){ &address },
                       NULL));
    OK(cu.MemcpyDtoH(counts, address, sizeof counts));
    cr_expect_gt(counts[1], 0);
}

Test(hostility, a_non_coherent_load_is_stale_across_a_barrier)
{
    uint32_t words[2] = { 9, 0 };
    need_simulator();
    open_gpu(mistakes_image);
    run_on("reread_non_coherently", 1, 2, words, sizeof words);
    cr_expect_eq(words[1], 9);
}

Test(hostility, fresh_memory_holds_garbage)
{
    uint32_t first[3], second[3];
    CUdeviceptr address;
    need_simulator();
    open_gpu(mistakes_image);
    OK(cu.MemAlloc(&address, sizeof first));
    OK(run("read_fresh_memory", 1, 1, address));
    OK(cu.MemcpyDtoH(first, address, sizeof first));
    OK(run("read_fresh_memory", 1, 1, address));
    OK(cu.MemcpyDtoH(second, address, sizeof second));
    cr_expect(first[0] && first[1] && first[2] && second[1] && second[2]);
    cr_expect(first[1] != second[1] && first[2] != second[2]);
}
