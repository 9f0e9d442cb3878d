/* The counts, traces and injected faults that tests of a protocol rely on. */
#include "ring.h"

#include <time.h>

TestSuite(accounting, .init = need_simulator);
TestSuite(faults, .init = need_simulator);

static bool replies_arrive(struct server *server, double limit_s)
{
    return await_word(server->stream, &server->ring->replied, server->posted, limit_s) &&
           server_check(server);
}

Test(accounting, bus_traffic_is_counted)
{
    struct server server = server_start(1, FLAW_NONE);
    SIMULATOR(pause, pause)();
    struct gpusim_totals before = totals();
    server_post(&server, 4);
    SIMULATOR(resume, resume)();
    cr_assert(replies_arrive(&server, 10));
    struct gpusim_totals after = totals();
    cr_expect_eq(after.system_fences - before.system_fences, 1);
    cr_expect_eq(after.bytes_written - before.bytes_written, 4 * 64 + 4);
    cr_expect_geq(after.host_writes - before.host_writes, 3);
    cr_expect_geq(after.host_reads - before.host_reads, 3);
    cr_expect_geq(after.bytes_read - before.bytes_read, 4 * 64 + 4);
    server_stop(&server);
}

Test(accounting, a_pause_freezes_kernels_and_their_run_time)
{
    struct server server = server_start(2, FLAW_NONE);
    sleep_us(20000);
    SIMULATOR(pause, pause)();
    struct gpusim_totals before = totals();
    server_post(&server, 1);
    cr_expect_not(replies_arrive(&server, 0.05));
    cr_expect_eq(totals().instructions, before.instructions);
    cr_expect_eq(totals().longest_run_ns, before.longest_run_ns);
    cr_expect_geq(before.longest_run_ns, 20000000);
    double resumed = seconds();
    SIMULATOR(resume, resume)();
    cr_expect(replies_arrive(&server, 10));
    server_stop(&server);
    uint64_t added = totals().longest_run_ns - before.longest_run_ns;
    cr_expect_leq((double)added * 1e-9, seconds() - resumed);
}

static void expect_cost(struct gpusim_cost cost, uint32_t reads, uint32_t fences)
{
    cr_expect(cost.host_reads == reads && cost.system_fences == fences,
              "%u reads and %u fences, not %u and %u", cost.host_reads, cost.system_fences, reads,
              fences);
}

/* One round trip for the index and one for the slot, however long anyone polls meanwhile. */
static void trace_ring(unsigned blocks)
{
    struct server server = server_start(blocks, FLAW_NONE);
    for (int round = 0; round < 10; round++) {
        struct gpusim_path path;
        uint32_t marker = REPLY_TO(request_word(server.posted, 3));
        sleep_us(2000);
        SIMULATOR(pause, pause)();
        SIMULATOR(trace_begin, trace_begin)();
        cr_assert_not(SIMULATOR(trace_path, trace_path)(marker, &path));
        server_post(&server, 1 + round);
        SIMULATOR(resume, resume)();
        cr_assert(replies_arrive(&server, 10));
        cr_assert(SIMULATOR(trace_path, trace_path)(marker, &path) && path.is_published);
        expect_cost(path.stored, 2, 0);
        expect_cost(path.published, 2, 1);
        SIMULATOR(trace_end, trace_end)();
    }
    server_stop(&server);
}

Test(accounting, a_path_runs_through_barriers)
{
    trace_ring(1);
}

Test(accounting, a_path_runs_from_block_to_block)
{
    trace_ring(4);
}

Test(accounting, dependent_loads_add_up_and_loads_in_flight_do_not)
{
    CUdeviceptr address;
    struct gpusim_path path;
    open_gpu(protocols_image);
    struct gate *gate = mapped_zeros(sizeof *gate, &address);
    gate->chain[3][0] = 0xfeed;
    OK(cu.LaunchKernel(kernel_named("follow_chain"), 1, 1, 1, 1, 1, 1, 0, NULL,
                       (void *[]){ &address }, NULL));
    cr_assert(await_word(NULL, &gate->ready, 1, 10));
    SIMULATOR(trace_begin, trace_begin)();
    sleep_us(5000);
    __atomic_store_n(&gate->go, 1, __ATOMIC_RELEASE);
    OK(cu.CtxSynchronize());
    cr_assert(SIMULATOR(trace_path, trace_path)(0xfeed, &path));
    expect_cost(path.stored, 4, 1);
    expect_cost(path.published, 4, 2);
}

static struct server start_with_fault(const char *fault)
{
    set_knob("GPUSIM_FAULT", fault);
    struct server server = server_start(2, FLAW_NONE);
    sleep_us(30000);
    cr_assert_eq(totals().faults, 0, "idle polling must not count");
    server_post(&server, 1);
    while (totals().faults == 0 && cu.StreamQuery(server.stream) == CUDA_ERROR_NOT_READY)
        sleep_us(100);
    return server;
}

Test(faults, an_ecc_error_strikes_at_the_very_instruction)
{
    struct server server = start_with_fault("ecc@37");
    EXPECT_RESULT(cu.StreamSynchronize(server.stream), CUDA_ERROR_ECC_UNCORRECTABLE);
    cr_expect_eq(totals().busy_instructions, 37);
    cr_expect_eq(server.ring->replied, 0);
}

Test(faults, a_later_fault_lets_earlier_replies_through)
{
    set_knob("GPUSIM_FAULT", "illegal@20000");
    struct server server = server_start(2, FLAW_NONE);
    sleep_us(10000);
    server_post(&server, 1);
    cr_assert(replies_arrive(&server, 10));
    sleep_us(100000);
    cr_assert_eq(totals().faults, 0, "idle polling must not count");
    do
        server_post(&server, 1);
    while (replies_arrive(&server, 10) && server.posted < 1000);
    EXPECT_RESULT(cu.StreamQuery(server.stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    cr_expect(server_check(&server));
}

Test(faults, a_hang_looks_like_health)
{
    struct server server = start_with_fault("hang@0");
    SIMULATOR(wake_zombie, wake_zombie)();
    cr_expect_not(replies_arrive(&server, 0.1));
    EXPECT_RESULT(cu.StreamQuery(server.stream), CUDA_ERROR_NOT_READY);
}

Test(faults, a_zombie_wakes_when_told)
{
    set_knob("GPUSIM_ZOMBIE_MS", "0");
    struct server server = start_with_fault("zombie@10");
    cr_expect_not(replies_arrive(&server, 0.1));
    SIMULATOR(wake_zombie, wake_zombie)();
    cr_expect(replies_arrive(&server, 10));
    server_stop(&server);
}

Test(faults, a_zombie_wakes_in_time)
{
    set_knob("GPUSIM_ZOMBIE_MS", "200");
    double began = seconds();
    struct server server = start_with_fault("zombie@10");
    cr_expect(replies_arrive(&server, 10));
    cr_expect_geq(seconds() - began, 0.2);
    server_stop(&server);
}

Test(faults, input_that_waits_at_the_launch_is_a_first_message)
{
    set_knob("GPUSIM_FAULT", "ecc@5");
    struct server server = server_start_with_requests(2, FLAW_NONE, 1);
    cr_expect_not(replies_arrive(&server, 10));
    EXPECT_RESULT(cu.StreamQuery(server.stream), CUDA_ERROR_ECC_UNCORRECTABLE);
    cr_expect_eq(totals().busy_instructions, 5);
}

static void tick(struct gate *gate)
{
    struct timespec now;
    cr_assert_eq(clock_gettime(CLOCK_MONOTONIC, &now), 0);
    __atomic_store_n(gate->pair, now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, __ATOMIC_RELAXED);
}

static struct gate *start_at_gate(const char *kernel, unsigned threads)
{
    CUdeviceptr address;
    struct gate *gate = mapped_zeros(sizeof *gate, &address);
    tick(gate);
    OK(cu.LaunchKernel(kernel_named(kernel), 1, 1, 1, threads, 1, 1, 0, NULL,
                       (void *[]){ &address }, NULL));
    cr_assert(await_word(NULL, &gate->ready, 1, 10));
    return gate;
}

static void open_and_await(struct gate *gate)
{
    __atomic_store_n(&gate->go, 1, __ATOMIC_RELEASE);
    OK(cu.CtxSynchronize());
}

Test(faults, a_handshake_is_no_message)
{
    set_knob("GPUSIM_FAULT", "ecc@0");
    open_gpu(protocols_image);
    struct gate *gate = start_at_gate("wait_at_gate", 32);
    sleep_us(5000);
    open_and_await(gate);
    cr_expect_eq(gate->result, 1);
    cr_expect_eq(totals().faults, 0);
}

static void await_beats(struct gate *gate, uint32_t count)
{
    for (double began = seconds(); __atomic_load_n(&gate->result, __ATOMIC_RELAXED) < count;) {
        cr_assert_lt(seconds() - began, 10);
        tick(gate);
        sleep_us(200);
    }
}

Test(faults, clocks_and_heartbeats_neither_start_nor_advance_the_count)
{
    open_gpu(protocols_image);
    struct gate *gate = start_at_gate("beat_at_gate", 64);
    await_beats(gate, 50);
    cr_expect_eq(totals().busy_instructions, 0);
    SIMULATOR(arm_fault, arm_fault)(GPUSIM_ECC, 1);
    await_beats(gate, 100);
    cr_expect_eq(totals().busy_instructions, 0);
    SIMULATOR(arm_fault, arm_fault)(GPUSIM_NO_FAULT, 0);
    open_and_await(gate);
    cr_expect_gt(totals().busy_instructions, 0);
}

Test(faults, one_that_is_armed_counts_from_then)
{
    struct server server = server_start(2, FLAW_NONE);
    cr_assert(server_exchange(&server, 20));
    SIMULATOR(pause, pause)();
    uint64_t before = totals().busy_instructions;
    SIMULATOR(arm_fault, arm_fault)(GPUSIM_ILLEGAL, 41);
    server_post(&server, 1);
    SIMULATOR(resume, resume)();
    EXPECT_RESULT(cu.StreamSynchronize(server.stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    cr_expect_eq(totals().busy_instructions, before + 41);
}

Test(faults, one_that_is_armed_with_0_strikes_at_once)
{
    struct server server = server_start(2, FLAW_NONE);
    SIMULATOR(arm_fault, arm_fault)(GPUSIM_ECC, 0);
    EXPECT_RESULT(cu.StreamQuery(server.stream), CUDA_ERROR_ECC_UNCORRECTABLE);
    cr_expect_eq(totals().faults, 1);
}

Test(faults, one_that_finds_no_kernel_waits_for_the_next)
{
    open_gpu(protocols_image);
    SIMULATOR(arm_fault, arm_fault)(GPUSIM_ECC, 0);
    CUdeviceptr gate = device_zeros(sizeof(struct gate));
    cr_expect_eq(totals().faults, 0);
    EXPECT_RESULT(run("open_gate", 1, 1, gate), CUDA_ERROR_ECC_UNCORRECTABLE);
    cr_expect_eq(totals().instructions, 0);
}

static uint64_t reply_bytes_arrived(const struct server *server)
{
    uint64_t bytes = 0;
    for (uint32_t index = server->checked; index < server->posted; index++)
        for (uint32_t column = 0; column < SLOT_WORDS; column++)
            if (__atomic_load_n(&server->ring->replies[index % RING_SLOTS][column],
                                __ATOMIC_RELAXED) == REPLY_TO(request_word(index, column)))
                bytes += sizeof(uint32_t);
    return bytes;
}

Test(faults, a_zombie_holds_its_stores_back_until_it_wakes)
{
    set_knob("GPUSIM_ZOMBIE_MS", "0");
    struct server server = server_start(1, FLAW_NONE);
    unsigned rounds_with_stores_held = 0;
    for (unsigned round = 0; rounds_with_stores_held < 3; round++) {
        cr_assert_lt(round, 200, "no store was ever held back");
        SIMULATOR(pause, pause)();
        struct gpusim_totals before = totals();
        SIMULATOR(arm_fault, arm_fault)(GPUSIM_ZOMBIE, 100 + round * 37 % 300);
        server_post(&server, BATCH_SLOTS);
        SIMULATOR(resume, resume)();
        for (double began = seconds(); totals().faults == before.faults; sleep_us(100))
            cr_assert_lt(seconds() - began, 10);
        uint64_t written = totals().bytes_written - before.bytes_written;
        uint64_t arrived = reply_bytes_arrived(&server);
        sleep_us(3000); /* longer than any store's delay */
        SIMULATOR(pause, pause)();
        SIMULATOR(resume, resume)();
        cr_assert_eq(reply_bytes_arrived(&server), arrived);
        rounds_with_stores_held += arrived + sizeof server.ring->replied < written;
        SIMULATOR(wake_zombie, wake_zombie)();
        cr_assert(replies_arrive(&server, 10));
    }
    server_stop(&server);
}
