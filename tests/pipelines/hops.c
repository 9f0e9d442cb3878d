/* Two actors on one GPU talk through device memory. */
#include "kit.h"

enum { COUNT = 100, KEYS = 5 };

Test(hops, move_no_byte_across_the_bus)
{
    if (!is_on_gpu())
        cr_skip_test("this needs RK_BACKEND=cuda");
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *first = spawn_affine(runtime, 2, 0, NULL), *last = spawn_affine(runtime, 1, 1, NULL);
    MUST(rk_connect(first, last, NULL));
    rk_sender *sender = open_sender(first, NULL);
    rk_receiver *receiver = open_receiver(last, NULL);
    MUST(rk_start(runtime));
    send_numbers(sender, 0, COUNT, KEYS);
    for (uint64_t n = 0; n < COUNT; n++)
        expect_number(receiver, n % KEYS, 2 * n + 1);

    MUST(rk_drain(last, PATIENCE));
    cr_assert_geq(actor_stats(first).bytes_to_device, COUNT * sizeof(number));
    MUST_EQUAL(actor_stats(first).bytes_from_device, 0);
    MUST_EQUAL(actor_stats(last).bytes_to_device, 0);
    cr_assert_geq(actor_stats(last).bytes_from_device, COUNT * sizeof(number));
    MUST(rk_close(runtime));
}

/* What a lone message costs on its way through a chain, at best: a poll can be under way already.
 */
static struct gpusim_cost cost_of_chain(int stages)
{
    enum { TRIES = 4, MARKER = 0x5eed0000 };
    rk_runtime *runtime =
        open_runtime(&flow_actors, &(rk_runtime_opts){ .residency = RK_RESIDENT });
    rk_actor *first = spawn_affine(runtime, 1, 1, NULL), *last = first;
    for (int at = 1; at < stages; at++) {
        rk_actor *before = last;
        last = spawn_affine(runtime, 1, 1, NULL);
        MUST(rk_connect(before, last, NULL));
    }
    rk_sender *sender = open_sender(first, NULL);
    rk_receiver *receiver = open_receiver(last, RECEIVER(.spin_ns = RK_FOREVER));
    MUST(rk_start(runtime));

    struct gpusim_cost least = { UINT32_MAX, UINT32_MAX };
    for (uint32_t tries = 0; tries < TRIES; tries++) {
        uint32_t value = MARKER + 16 * tries;
        struct gpusim_path path;
        send_number(sender, 0, 0);
        expect_number(receiver, 0, (uint64_t)stages);
        sleep_ns(A_WHILE);
        SIMULATOR(gpusim_pause)();
        SIMULATOR(gpusim_trace_begin)();
        send_number(sender, 0, value);
        SIMULATOR(gpusim_resume)();
        expect_number(receiver, 0, value + (uint32_t)stages);
        cr_assert(SIMULATOR(gpusim_trace_path)(value + (uint32_t)stages, &path));
        SIMULATOR(gpusim_trace_end)();
        if (path.stored.host_reads + path.stored.system_fences <
            (uint64_t)least.host_reads + least.system_fences)
            least = path.stored;
    }
    MUST(rk_close(runtime));
    return least;
}

Test(hops, add_no_bus_trip_and_no_system_fence)
{
    if (!is_on_gpu())
        cr_skip_test("this needs RK_BACKEND=cuda");
    require_simulator();
    struct gpusim_cost cost = cost_of_chain(3);
    MUST_EQUAL(cost.host_reads, 1);
    MUST_EQUAL(cost.system_fences, 0);
}
