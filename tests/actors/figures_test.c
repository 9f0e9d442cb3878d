/* Statistics against known traffic. A busy machine only makes times longer, so they have lower
 * bounds alone. */
#include "support/numbers.h"

/* Percentiles are within 2%, and a GPU's clock moves in steps. */
#define NEARLY(ns) ((uint64_t)(ns)*95 / 100)

Test(figures, offered_is_processed_plus_dropped_plus_failed_plus_queued)
{
    struct rig rig =
        open_rig(&number_module, "echo",
                 &(struct rig_opts){ .sender = { .capacity = 7, .flags = RK_DROP_WHEN_FULL } });
    rk_sender *stale = open_sender(rig.actor, &(rk_sender_opts){ .max_age_ns = 1 });
    MUST(rk_pause(rig.actor));
    send_numbers(rig.sender, 0, 5);
    MUST(try_number(rig.sender, FAILING_NUMBER, 0));
    MUST(try_number(rig.sender, FAILING_NUMBER, 0));
    MUST_EQUAL(try_number(rig.sender, 99, 0), -ENOBUFS);
    send_numbers(stale, 0, 3);
    MUST(rk_sender_close(stale));
    sleep_ns(2 * MILLISECOND);
    MUST(rk_resume(rig.actor));
    MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG, "2 messages failed");
    MUST(rk_pause(rig.actor));
    send_numbers(rig.sender, 5, 11);
    expect_numbers(rig.receiver, 0, 2);

    rk_actor_stats stats = actor_stats(rig.actor);
    MUST_EQUAL(stats.messages_offered, 17);
    MUST_EQUAL(stats.block.messages_processed, 5);
    MUST_EQUAL(stats.block.messages_dropped, 4);
    MUST_EQUAL(stats.messages_failed, 2);
    MUST_EQUAL(stats.block.input_queue_depth, 6);
    MUST_EQUAL(stats.block.output_queue_depth, 3);
    MUST_EQUAL(stats.block.last_error, EDOM);

    MUST(rk_resume(rig.actor));
    expect_numbers(rig.receiver, 2, 11);
    stats = finish_rig(&rig);
    MUST_EQUAL(stats.block.messages_processed, 11);
    MUST_EQUAL(stats.block.input_queue_depth + stats.block.output_queue_depth, 0);
}

Test(figures, latencies_are_unknown_before_the_first_message)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_actor_stats stats = finish_rig(&rig);
    MUST_EQUAL(stats.latency.samples + stats.processing.samples, 0);
    MUST_EQUAL(stats.block.min_latency_us, UINT64_MAX);
    MUST_EQUAL(stats.block.max_latency_us, 0);
}

static void dawdle(const struct rig *rig, int count, int64_t ns)
{
    while (count--) {
        send_delay(rig->sender, ns);
        await_delay(rig->receiver, ns);
    }
}

static void check_percentiles(rk_latency latency, int64_t usual_ns, int64_t slow_ns)
{
    MUST_EQUAL(latency.samples, 20);
    cr_assert_geq(latency.p50_ns, NEARLY(usual_ns));
    cr_assert_geq(latency.p90_ns, NEARLY(slow_ns));
    cr_assert(latency.p50_ns <= latency.p90_ns && latency.p90_ns <= latency.p99_ns &&
              latency.p99_ns <= latency.p999_ns && latency.p999_ns <= latency.max_ns);
}

Test(figures, histograms_hold_a_handler_of_known_duration)
{
    const int64_t usual = MILLISECOND, slow = 8 * MILLISECOND;
    const uint64_t bounds_us[] = { NEARLY(usual) / 1000, NEARLY(slow) / 1000 };
    struct rig rig = open_rig(&number_module, "dawdle", NULL);
    int64_t began = rk_now_ns();
    dawdle(&rig, 17, usual);
    dawdle(&rig, 3, slow);
    MUST(rk_drain(rig.actor, PATIENCE));
    for (rk_measure measure = RK_SEND_TO_RECEIVE; measure <= RK_PROCESSING; measure++) {
        rk_buckets buckets;
        MUST(rk_buckets_init(&buckets, bounds_us, COUNT_OF(bounds_us)));
        MUST(rk_get_actor_buckets(rig.actor, measure, &buckets));
        MUST_EQUAL(buckets.counts[0], 0);
        MUST_EQUAL(buckets.counts[1] + buckets.overflow, 20);
        cr_assert_geq(buckets.overflow, 3);
    }
    rk_actor_stats stats = finish_rig(&rig);
    check_percentiles(stats.processing, usual, slow);
    check_percentiles(stats.latency, usual, slow);
    cr_assert_geq(stats.block.min_latency_us, bounds_us[0]);
    cr_assert_geq(stats.block.max_latency_us, bounds_us[1]);
    cr_assert_geq(stats.block.total_latency_us, 17 * bounds_us[0] + 3 * bounds_us[1]);
    cr_assert_leq(stats.block.total_latency_us, (uint64_t)(rk_now_ns() - began) / 1000);
}

/* At this rate only some messages carry their send time, and the slow one may not. */
Test(figures, one_slow_message_among_many_shows_in_the_tail)
{
    const int64_t stall = 30 * MILLISECOND;
    struct rig rig = open_rig(&number_module, "dawdle", NULL);
    for (int number = 0; number < 900; number++)
        send_delay(rig.sender, number == 899 ? stall : 0);
    for (int number = 0; number < 900; number++)
        await_delay(rig.receiver, number == 899 ? stall : 0);
    cr_assert_geq(finish_rig(&rig).latency.max_ns, NEARLY(stall));
}

Test(figures, a_wait_in_the_ring_shows_in_the_tail)
{
    const int64_t stall = 20 * MILLISECOND;
    struct rig rig = open_rig(&number_module, "echo", NULL);
    echo_numbers(&rig, 0, 10);
    MUST(rk_pause(rig.actor));
    send_numbers(rig.sender, 10, 500);
    sleep_ns(stall);
    MUST(rk_resume(rig.actor));
    expect_numbers(rig.receiver, 10, 500);
    rk_latency latency = finish_rig(&rig).latency;
    cr_assert_geq(latency.p999_ns, NEARLY(stall));
    cr_assert_geq(latency.max_ns, (uint64_t)stall);
}

Test(figures, bytes_are_counted_only_where_they_cross_the_bus)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    echo_numbers(&rig, 0, 3);
    send_numbers(rig.sender, 3, 40);
    MUST(try_number(rig.sender, FAILING_NUMBER, PATIENCE));
    expect_numbers(rig.receiver, 3, 40);
    MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG, "1 message failed");
    rk_actor_stats stats = actor_stats(rig.actor);
    finish_rig(&rig);
    bool on_gpu = is_on_device();
    uint64_t each = on_gpu ? sizeof(numbered) + sizeof(rk_envelope) : 0;
    MUST_EQUAL(stats.bytes_to_device, 41 * each);
    MUST_EQUAL(stats.bytes_from_device, 40 * each);
    MUST_EQUAL(stats.transfer_bandwidth > 0, on_gpu);
    MUST_EQUAL(stats.invocations > 0, on_gpu);
    MUST_EQUAL(stats.gpu_memory_used > 0, on_gpu);
    cr_assert_geq(stats.host_memory_used, 2 * 1023 * sizeof(numbered));
}

static uint64_t fast_at_rest(rk_actor *actor)
{
    drain_despite_failures(actor);
    rk_actor_stats stats = actor_stats(actor);
    cr_assert_leq(stats.messages_fast, stats.block.messages_processed);
    return stats.messages_fast;
}

/* The schedule decides which messages take the fast path, so this sends until some have. */
Test(figures, only_messages_that_the_kernel_has_processed_count_as_fast)
{
    enum { ROUND = 10, MOST_SENT = 100 * ROUND };
    struct rig rig = open_rig(&number_module, "echo", NULL);
    uint64_t fast = 0;
    if (actor_stats(rig.actor).backend == RK_BACKEND_CUDA) {
        for (uint64_t sent = 0; !fast && sent < MOST_SENT; sent += ROUND) {
            echo_numbers(&rig, sent, sent + ROUND);
            fast = fast_at_rest(rig.actor);
        }
        cr_assert_gt(fast, 0);
        MUST(try_number(rig.sender, FAILING_NUMBER, PATIENCE));
        MUST_EQUAL(fast_at_rest(rig.actor), fast);
        MUST(rk_move(rig.actor, RK_BACKEND_SIMD));
    }
    echo_numbers(&rig, 0, ROUND);
    MUST_EQUAL(finish_rig(&rig).messages_fast, fast);
}
