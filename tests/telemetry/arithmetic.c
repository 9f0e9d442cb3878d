/* The telemetry block, fixed buckets and the summary line. */
#include <criterion/criterion.h>
#include <errno.h>
#include <rk/stats.h>
#include <string.h>

#include "base/checksum.h"
#include "stats/rate.h"
#include "stats/tally.h"

static const rk_telemetry earlier = { 10, 1, 100, 4, 30, 7, 8, 5 };
static const rk_telemetry later = { 30, 2, 60, 2, 20, 1, 2, 0 };

Test(block, reset_restores_the_starting_values)
{
    rk_telemetry block = earlier, start = { .min_latency_us = UINT64_MAX };
    rk_telemetry_reset(&block);
    cr_assert_arr_eq(&block, &start, sizeof block);
}

Test(block, a_later_period_replaces_depths_and_keeps_the_last_error)
{
    rk_telemetry block = earlier, expected = { 40, 3, 160, 2, 30, 1, 2, 5 };
    rk_telemetry_merge(&block, &later);
    cr_assert_arr_eq(&block, &expected, sizeof block);
    rk_telemetry_merge(&block, &(rk_telemetry){ .min_latency_us = UINT64_MAX, .last_error = 9 });
    cr_assert_eq(block.last_error, 9);
    cr_assert_eq(block.min_latency_us, 2);
}

Test(block, shards_side_by_side_add_depths_without_wrapping)
{
    rk_telemetry block = earlier, expected = { 40, 3, 160, 2, 30, 8, 10, 5 };
    rk_telemetry_add(&block, &later);
    cr_assert_arr_eq(&block, &expected, sizeof block);
    rk_telemetry_add(&block, &(rk_telemetry){ .input_queue_depth = UINT32_MAX - 1 });
    cr_assert_eq(block.input_queue_depth, UINT32_MAX);
}

Test(block, derived_figures_are_zero_when_their_divisors_are)
{
    rk_telemetry block = { .messages_processed = 30, .messages_dropped = 10, 45 };
    cr_assert_eq(rk_telemetry_average_us(&block), 1.5);
    cr_assert_eq(rk_telemetry_throughput(&block, 0.5), 60);
    cr_assert_eq(rk_telemetry_drop_rate(&block), 0.25);
    cr_assert_eq(rk_telemetry_throughput(&block, 0), 0);
    rk_telemetry_reset(&block);
    cr_assert_eq(rk_telemetry_average_us(&block), 0);
    cr_assert_eq(rk_telemetry_drop_rate(&block), 0);
}

Test(buckets, a_percentile_is_the_bound_of_its_bucket)
{
    rk_buckets buckets;
    cr_assert_eq(rk_buckets_init(&buckets, (uint64_t[]){ 10, 50, 100, 500 }, 4), 0);
    cr_assert_eq(rk_buckets_percentile(&buckets, 50), 0);
    rk_buckets_record(&buckets, 5, 80);
    rk_buckets_record(&buckets, 30, 15);
    rk_buckets_record(&buckets, 200, 5);
    const struct {
        double percent;
        uint64_t bound;
    } cases[] = { { 50, 10 }, { 80, 10 }, { 80.5, 50 }, { 90, 50 }, { 99, 500 }, { 100, 500 } };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++)
        cr_expect_eq(rk_buckets_percentile(&buckets, cases[at].percent), cases[at].bound, "p%g",
                     cases[at].percent);
}

Test(buckets, default_bounds_are_inclusive_and_overflow_is_one_past_the_last)
{
    rk_buckets buckets;
    cr_assert_eq(rk_buckets_init(&buckets, NULL, 0), 0);
    rk_buckets_record(&buckets, 10, 999);
    rk_buckets_record(&buckets, 1000001, 1);
    cr_assert_eq(buckets.count, 7);
    cr_assert_eq(rk_buckets_percentile(&buckets, 0), 10);
    cr_assert_eq(rk_buckets_percentile(&buckets, 99.9), 10, "the rank is 999, not 1000");
    cr_assert_eq(rk_buckets_percentile(&buckets, 99.91), 1000001);
}

Test(buckets, ranks_stay_exact_for_huge_counts)
{
    rk_buckets buckets;
    cr_assert_eq(rk_buckets_init(&buckets, NULL, 0), 0);
    rk_buckets_record(&buckets, 1, UINT64_C(1) << 62);
    rk_buckets_record(&buckets, 2, (UINT64_C(1) << 62) + 1);
    cr_assert_eq(rk_buckets_percentile(&buckets, 50), 10);
}

Test(buckets, bad_bounds_are_refused)
{
    rk_buckets buckets;
    uint64_t bounds[RK_MAX_BUCKETS + 1];
    for (size_t at = 0; at <= RK_MAX_BUCKETS; at++)
        bounds[at] = at;
    cr_assert_eq(rk_buckets_init(&buckets, bounds, RK_MAX_BUCKETS), 0);
    cr_assert_eq(rk_buckets_init(&buckets, bounds, RK_MAX_BUCKETS + 1), -EINVAL);
    cr_assert_eq(rk_buckets_init(&buckets, bounds, 0), -EINVAL);
    cr_assert_eq(rk_buckets_init(&buckets, (uint64_t[]){ 1, 5, 5 }, 3), -EINVAL);
    cr_assert_not_null(strstr(rk_last_error(), "rise"));
}

Test(summary, is_one_line_cut_to_fit)
{
    rk_actor_stats stats = { .size = sizeof stats,
                             .name = "a\nb",
                             .backend = RK_BACKEND_SIMD,
                             .block = later,
                             .messages_failed = 4,
                             .rate = 12 };
    char text[RK_TEXT_SIZE];
    rk_actor_summary(&stats, text, sizeof text);
    cr_assert_str_eq(text, "a?b (simd, running): 30 processed, 12/s, 2 dropped, 4 failed, "
                           "queued 1 in and 2 out, latency unknown");
    stats.latency = (rk_latency){ .samples = 1, .p50_ns = 250, .p99_ns = 1500, .max_ns = 9000 };
    rk_actor_summary(&stats, text, sizeof text);
    cr_assert_not_null(strstr(text, "latency p50 0.25 us, p99 1.50 us, max 9.00 us"));
    rk_actor_summary(&stats, text, 4);
    cr_assert_str_eq(text, "a?b");
    rk_actor_summary(&stats, NULL, 0);
}

static rk_histogram_stats tell(struct rk_tally *tally, const struct rk_histogram *histogram)
{
    rk_histogram_stats stats;
    rk_tally_follow_counts(tally, histogram);
    rk_tally_follow_sum(tally, histogram->sum_ns);
    cr_assert(rk_tally_tell(tally, &stats));
    return stats;
}

Test(tally, every_bound_is_met_within_2_percent)
{
    static struct rk_histogram histogram;
    uint64_t sum_ns = 0;
    for (int at = 0; at < RK_HISTOGRAM_BOUNDS; at++) {
        rk_histogram_record(&histogram, rk_tally_bounds_ns[at] * 98 / 100);
        rk_histogram_record(&histogram, rk_tally_bounds_ns[at] * 102 / 100);
        sum_ns += 2 * rk_tally_bounds_ns[at];
    }
    rk_histogram_stats stats = tell(&(struct rk_tally){ 0 }, &histogram);
    for (int at = 0; at < RK_HISTOGRAM_BOUNDS; at++)
        cr_expect_eq(stats.counts[at], at ? 2 : 1, "bucket %d", at);
    cr_expect(stats.overflow == 1 && stats.samples == histogram.samples && stats.sum_ns == sum_ns);
}

Test(tally, nothing_falls_when_a_shard_goes_back)
{
    static struct rk_histogram before, after;
    struct rk_tally tally = { 0 };
    rk_histogram_record(&before, 900);
    tell(&tally, &before);
    rk_histogram_record(&after, 150);
    rk_histogram_stats stats = tell(&tally, &after);
    cr_expect(stats.counts[1] == 1 && stats.counts[3] == 1 && stats.sum_ns == 900);
    rk_histogram_record(&after, 150);
    cr_expect_eq(tell(&tally, &after).sum_ns, 1050);
}

Test(rate, it_covers_the_last_ten_looks_however_many_come_early)
{
    const int64_t step_ns = 100000000;
    struct rk_rate_window window = { 0 };
    rk_rate_start_at(&window, 5000);
    for (int64_t look = 1; look <= 20; look++) {
        cr_expect_eq(rk_rate_update(&window, look * step_ns, 5000 + 10 * look, 0), 100);
        cr_expect_eq(rk_rate_update(&window, look * step_ns + 1, 9999, 0), 100);
    }
    for (int64_t look = 1; look <= 10; look++)
        cr_expect_eq(rk_rate_update(&window, (20 + look) * step_ns, 5200, 0), 100 - 10 * look);
}

Test(checksum, it_is_crc_32c_on_every_cpu)
{
    const char text[] = "123456789, and enough more for several words";
    cr_expect_eq(rk_checksum(0, text, 9), 0xe3069283);
    for (size_t cut = 0; cut <= sizeof text; cut++)
        cr_expect_eq(rk_checksum(rk_checksum(0, text, cut), text + cut, sizeof text - cut),
                     rk_checksum_by_table(0, text, sizeof text));
}
