/* Correct kernels give correct answers, and set off no check. */
#include "harness.h"
#include "kernels.h"

static int32_t fibonacci(int32_t n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

Test(conformance, calls_pass_structs_and_pointers_into_every_space)
{
    static const int32_t primes[] = { 2, 3, 5, 7 }, base = 1234;
    int32_t out[32][3];
    CUdeviceptr base_address;
    open_gpu(features_image);
    OK(cu.ModuleGetGlobal(&base_address, NULL, module, "base"));
    OK(cu.MemcpyHtoD(base_address, &base, sizeof base));
    struct mixed value = { 200, 10.5, { -1, -2, -3, -4, -5 }, device_zeros(sizeof out) };
    OK(cu.LaunchKernel(kernel_named("call"), 1, 1, 1, 32, 1, 1, 0, NULL, (void *[]){ &value },
                       NULL));
    OK(cu.MemcpyDtoH(out, value.out, sizeof out));
    for (int lane = 0; lane < 32; lane++) {
        int32_t step =
            (int32_t[]){ lane + lane / 4 % 4, 2 * lane, primes[lane / 4 % 4], base }[lane % 4];
        cr_assert_eq(out[lane][0], value.steps[step % 5] + step + 200 + 21);
        cr_assert_eq(out[lane][1], lane % 2 ? fibonacci(lane % 12) : 2 * (lane % 12));
        cr_assert(out[lane][2] & 1 << lane % 4);
        cr_assert_eq(out[lane][2] & 3, 1 << lane % 4 & 3);
    }
}

Test(conformance, a_jump_table_parts_the_lanes)
{
    uint32_t out[40] = { 0 };
    open_gpu(features_image);
    run_on("jump_table", 1, COUNT_OF(out), out, sizeof out);
    for (uint32_t i = 0; i < COUNT_OF(out); i++)
        cr_assert_eq(out[i], 10 + i % 3 * 10);
}

Test(conformance, every_thread_of_a_large_grid_runs_once)
{
    static uint32_t out[20 * 9 * 7 * 5 * 3 * 3];
    open_gpu(features_image);
    CUdeviceptr address = device_zeros(sizeof out);
    OK(cu.LaunchKernel(kernel_named("number_threads"), 20, 9, 7, 5, 3, 3, 0, NULL,
                       (void *[]){ &address }, NULL));
    OK(cu.MemcpyDtoH(out, address, sizeof out));
    uint32_t right = 0;
    while (right < COUNT_OF(out) && out[right] == right + 1)
        right++;
    cr_assert_eq(right, COUNT_OF(out));
}

Test(conformance, shared_memory_above_48_kib_needs_opting_in)
{
    static uint32_t words[15000];
    for (uint32_t i = 0; i < COUNT_OF(words); i++)
        words[i] = i;
    open_gpu(features_image);
    CUdeviceptr address = device_zeros(sizeof words);
    CUfunction kernel = kernel_named("reverse_in_shared");
    void *parameters[] = { &address };
    OK(cu.MemcpyHtoD(address, words, sizeof words));
    EXPECT_RESULT(cu.LaunchKernel(kernel, 1, 1, 1, 256, 1, 1, sizeof words, NULL, parameters, NULL),
                  CUDA_ERROR_INVALID_VALUE);
    EXPECT_RESULT(
        cu.FuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20),
        CUDA_ERROR_INVALID_VALUE);
    OK(cu.FuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, sizeof words));
    OK(cu.LaunchKernel(kernel, 1, 1, 1, 256, 1, 1, sizeof words, NULL, parameters, NULL));
    OK(cu.MemcpyDtoH(words, address, sizeof words));
    for (uint32_t i = 0; i < COUNT_OF(words); i += 37)
        cr_assert_eq(words[i], COUNT_OF(words) - 1 - i);
}

Test(conformance, shuffles_votes_and_barrier_reductions)
{
    uint32_t out[64][WARP_RESULTS] = { 0 };
    open_gpu(features_image);
    run_on("warp_operations", 1, 64, out, sizeof out);
    for (uint32_t thread = 0; thread < 64; thread++) {
        uint32_t lane = thread % 32;
        const uint32_t expected[WARP_RESULTS] = { thread / 8 * 8 + 5,
                                                  lane < 3 ? thread : thread - 3,
                                                  lane % 16 >= 14 ? thread : thread + 2,
                                                  thread ^ 9,
                                                  0x49249249,
                                                  thread < 32 ? 3 : 0,
                                                  0xfu << lane / 4 * 4,
                                                  thread < 32,
                                                  lane % 2 ? thread | 31 : 0x55,
                                                  thread ^ 1,
                                                  1016,
                                                  1 };
        for (int i = 0; i < WARP_RESULTS; i++)
            cr_assert_eq(out[thread][i], expected[i], "result %d of thread %u", i, thread);
    }
}

Test(conformance, a_named_barrier_orders_producer_and_consumer)
{
    uint32_t out[32] = { 0 };
    open_gpu(features_image);
    run_on("named_barriers", 1, 96, out, sizeof out);
    for (uint32_t i = 0; i < 32; i++)
        cr_assert_eq(out[i], i + 32);
}

Test(conformance, atomics_locks_and_the_last_block)
{
    struct counters c = { 0 };
    open_gpu(features_image);
    run_on("count_atomically", 8, 64, &c, sizeof c);
    cr_expect_eq(c.sum, 1024);
    cr_expect_eq(c.wrapped, 12);
    cr_expect_eq(c.maximum, 511);
    cr_expect_eq(c.minimum, -506);
    cr_expect_eq(c.bits, 0xfffff);
    cr_expect_eq(c.real, 256);
    cr_expect_eq(c.wide, (uint64_t)1 << 40);
    cr_expect_eq(c.guarded, 64);
    cr_expect_eq(c.total, 511 * 512 / 2);
}

Test(conformance, a_cooperative_grid_can_synchronise)
{
    uint32_t words[512];
    for (uint32_t i = 0; i < COUNT_OF(words); i++)
        words[i] = i;
    open_gpu(features_image);
    run_on("rotate_across_grid", 4, 128, words, sizeof words);
    for (uint32_t i = 0; i < COUNT_OF(words); i++)
        cr_assert_eq(words[i], (i + 300) % COUNT_OF(words));
}

Test(accounting, instructions_are_counted)
{
    enum { THREADS = 8 * 256, LEAST_EACH = 200 * 8 * 3 };
    need_simulator();
    open_gpu(features_image);
    CUdeviceptr words = device_zeros(THREADS * sizeof(uint32_t));
    double began = seconds();
    for (int launch = 0; launch < 4; launch++)
        OK(run("churn", 8, 256, words));
    struct gpusim_totals done = totals();
    cr_log_info("%.0f M thread instructions a second",
                (double)done.thread_instructions / (seconds() - began) / 1e6);
    cr_expect_eq(done.launches, 4);
    cr_expect_geq(done.thread_instructions, 4ul * THREADS * LEAST_EACH);
    cr_expect_leq(done.thread_instructions, 8ul * THREADS * LEAST_EACH);
    cr_expect_geq(done.instructions * 32, done.thread_instructions);
    cr_expect_leq(done.instructions * 16, done.thread_instructions);
    cr_expect_eq(done.host_reads + done.host_writes + done.system_fences, 0);
}
