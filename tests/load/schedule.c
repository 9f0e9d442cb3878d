/* The schedule's arithmetic, with made-up times. */
#include "load/schedule.h"
#include "support/support.h"

#define START (7 * SECOND)

Test(schedule, levels_are_quarters_of_the_capacity)
{
    for (enum load_level level = LOAD_IDLE; level <= LOAD_STRESS; level++) {
        struct schedule schedule = schedule_for(level, 1000, START);
        MUST_EQUAL(schedule_count(&schedule, START + 10 * SECOND), 2500 * level);
    }
    struct schedule medium = schedule_for(LOAD_MEDIUM, 1000, START);
    struct schedule idle = schedule_for(LOAD_IDLE, 1000, START);
    MUST_EQUAL(schedule_due(&medium, 0), START);
    MUST_EQUAL(schedule_due(&medium, 3), START + 6 * MILLISECOND);
    MUST_EQUAL(schedule_due(&idle, 0), RK_FOREVER);
}

Test(schedule, awkward_rates_neither_drift_nor_disagree_with_the_count)
{
    static const double rates[] = { 0.37, 3, 29.97, 1e6 / 7, 33333333.3 };
    for (size_t at = 0; at < COUNT_OF(rates); at++) {
        struct schedule schedule = schedule_for(LOAD_STRESS, rates[at], START);
        for (int64_t span = 1; span < 30 * 86400 * SECOND; span = span * 3 + 1) {
            uint64_t count = schedule_count(&schedule, START + span);
            cr_assert_lt(schedule_due(&schedule, count - 1), START + span);
            cr_assert_geq(schedule_due(&schedule, count), START + span);
            cr_assert_float_eq((double)count, rates[at] * (double)span / 1e9, 1.5);
        }
    }
}

Test(schedule, a_backlog_of_billions_is_recorded_with_its_waits)
{
    rk_recorder *recorder, *sum;
    MUST(rk_recorder_open(&recorder));
    MUST(rk_recorder_open(&sum));
    struct schedule schedule = schedule_for(LOAD_STRESS, 1e8, START);
    schedule_record_waits(&schedule, 1000000000, 11000000000, START + 110 * SECOND, recorder);
    rk_recorder_record(recorder, 500 * SECOND, 0);
    MUST_EQUAL(rk_recorder_read(sum).samples, 0);
    rk_recorder_add(sum, recorder);
    rk_latency latency = rk_recorder_read(sum);
    MUST_EQUAL(latency.samples, 10000000000);
    MUST_EQUAL(latency.max_ns, 100 * SECOND);
    cr_assert_float_eq((double)latency.p50_ns, 50e9, 1e9);
    cr_assert_float_eq((double)latency.p90_ns, 90e9, 1.8e9);
    rk_recorder_close(recorder);
    rk_recorder_close(sum);
}
