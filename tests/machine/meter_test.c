/* The block that a shard publishes, and its log-linear histogram. */
#include "base/histogram.h"
#include "graph/graph.h"
#include "support/numbers.h"

enum { BLOCK_WORDS = RK_REPORT_CHECKSUM + 1 };

/* The words of a block arrive in any order, so a reader may see any mix of two. */
Test(blocks, no_mix_of_two_passes_for_a_whole_one)
{
    struct rk_shard_view shard = { .meter.min_ns = UINT64_MAX };
    uint64_t blocks[2][RK_REPORT_WORDS], random = test_seed();
    rk_shard_compose_report(&shard, 0, 0, blocks[0]);
    for (int round = 1; round < 2000; round++) {
        uint32_t messages = (uint32_t)random_below(&random, 4);
        shard.meter.batches++;
        shard.meter.processed += messages;
        shard.meter.dropped += random_below(&random, 4);
        rk_meter_time(&shard.meter, random_below(&random, 5000), messages);
        rk_shard_compose_report(&shard, (uint32_t)random_below(&random, 4),
                                (uint32_t)random_below(&random, 4), blocks[round % 2]);
        for (int choice = 0; choice < 1 << BLOCK_WORDS; choice++) {
            uint64_t mix[BLOCK_WORDS];
            for (int at = 0; at < BLOCK_WORDS; at++)
                mix[at] = blocks[choice >> at & 1][at];
            bool whole = !memcmp(mix, blocks[0], sizeof mix) || !memcmp(mix, blocks[1], sizeof mix);
            MUST_EQUAL(mix[RK_REPORT_CHECKSUM] == rk_block_checksum(mix), whole);
        }
    }
}

Test(blocks, the_last_whole_one_stands_while_the_next_is_torn)
{
    setenv("RK_BACKEND", "simd", 1);
    struct rig rig = open_rig(&number_module, "echo", NULL);
    echo_numbers(&rig, 0, 3);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_pause(rig.actor));
    MUST_EQUAL(actor_stats(rig.actor).block.messages_processed, 3);

    uint64_t *words = ((struct rk_report *)rig.runtime->actors[0]->shards->report.host)->words;
    rk_store_relaxed(&words[RK_REPORT_PROCESSED], 1000);
    MUST_EQUAL(actor_stats(rig.actor).block.messages_processed, 3);
    rk_store_relaxed(&words[RK_REPORT_CHECKSUM], rk_block_checksum(words));
    MUST_EQUAL(actor_stats(rig.actor).block.messages_processed, 1000);
    MUST(rk_close(rig.runtime));
}

static void check_close(uint64_t reported, uint64_t actual)
{
    if ((reported > actual ? reported - actual : actual - reported) * 50 > actual)
        cr_assert_fail("%llu ns is reported as %llu", (unsigned long long)actual,
                       (unsigned long long)reported);
}

Test(histograms, report_any_time_up_to_a_quarter_of_an_hour_within_2_percent)
{
    for (uint64_t ns = 0; ns < 900 * (uint64_t)SECOND; ns += 1 + ns / 300) {
        struct rk_histogram histogram = { 0 };
        rk_histogram_record(&histogram, ns);
        rk_histogram_record(&histogram, UINT64_MAX); /* or the maximum would correct the median */
        rk_latency latency = rk_histogram_summarise(&histogram);
        check_close(latency.p50_ns, ns);
        MUST_EQUAL(latency.max_ns, UINT64_MAX);
    }
}

Test(histograms, merge_and_give_the_percentiles_of_the_sorted_samples)
{
    enum { SAMPLES = 2000 };
    static struct rk_histogram halves[2];
    uint64_t sorted[SAMPLES], ns = 100;
    for (int at = 0; at < SAMPLES; at++) {
        /* Wide steps at the top, so that a rank that is off by one shows. */
        sorted[at] = ns += at < SAMPLES - 30 ? 1 + ns / 200 : ns / 10;
        rk_histogram_record(&halves[at % 2], ns);
    }
    rk_histogram_add(&halves[0], &halves[1]);
    rk_latency latency = rk_histogram_summarise(&halves[0]);
    MUST_EQUAL(latency.samples, SAMPLES);
    check_close(latency.p50_ns, sorted[999]);
    check_close(latency.p90_ns, sorted[1799]);
    check_close(latency.p99_ns, sorted[1979]);
    check_close(latency.p999_ns, sorted[1997]);
    MUST_EQUAL(latency.max_ns, sorted[SAMPLES - 1]);
}
