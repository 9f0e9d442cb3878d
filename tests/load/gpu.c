/* rkctl load with a GPU, at sizes that the simulated one gets through. */
#include "runs.h"

#define TINY "--workload=conv2d --size=64 --threads=1 --deterministic --duration=0.01 "

static void prepare(void)
{
    prepare_runs();
    MUST(setenv("GPUSIM_SMS", "2", 1));
}

TestSuite(gpu, .init = prepare, .fini = stats_folder_remove);

Test(gpu, all_runs_both_back_ends_at_once_with_the_checksums_of_each_alone)
{
    json_t *both = json_deep_copy(load_report(TINY "--load=medium"));
    cr_expect_str_eq(text_at(both, "backend"), "all");
    cr_expect(json_is_null(json_at(both, "fallback")));
    MUST_EQUAL(json_array_size(json_at(both, "parts")), 2);
    MUST_EQUAL(number_at(both, "messages"),
               number_at(both, "parts.0.messages") + number_at(both, "parts.1.messages"));
    cr_expect_lt(number_at(both, "seconds"),
                 number_at(both, "parts.0.seconds") + number_at(both, "parts.1.seconds"));
    for (size_t at = 0; at < 2; at++) {
        const char *backend = at ? "cuda" : "simd";
        json_t *part = json_array_get(json_at(both, "parts"), at);
        json_t *alone = load_report(TINY "--backend=%s", backend);
        cr_expect_str_eq(text_at(part, "backend"), backend);
        cr_expect_gt(number_at(part, "messages"), 0);
        cr_expect_str_eq(text_at(alone, "backend"), backend);
        cr_expect_str_eq(text_at(alone, "checksum"), text_at(part, "checksum"));
    }
    json_decref(both);
}

Test(gpu, one_workload_follows_another)
{
    struct outcome outcome =
        load(TINY "--backend=cuda --workload=all --load=stress --size=9 --json");
    if (strstr(outcome.errors, "OpenBLAS"))
        cr_skip_test("%s", outcome.errors); /* as on a host of the GPU kit */
    cr_assert_eq(outcome.code, 0, "%s", outcome.errors);
    json_t *report = outcome.json;
    MUST_EQUAL(json_array_size(json_at(report, "parts")), 6);
    cr_expect_geq(number_at(report, "messages"), 6);
}

Test(gpu, a_device_that_is_not_there_is_an_error)
{
    expect_refusal(load(TINY "--backend=cuda --device=99"), 3, "99");
}

Test(gpu, workers_never_stand_in_for_a_lost_gpu)
{
    require_simulator();
    MUST(setenv("GPUSIM_FAULT", "illegal@100", 1));
    for (int fails_over = 0; fails_over < 2; fails_over++) {
        MUST(fails_over ? setenv("RK_RECOVERY", "failover", 1) : unsetenv("RK_RECOVERY"));
        struct outcome outcome = load(TINY "--load=stress --json");
        MUST_EQUAL(outcome.code, 4);
        expect_promised_keys(outcome.json);
        expect_holds(text_at(outcome.json, "error"), "conv2d on cuda");
    }
}
