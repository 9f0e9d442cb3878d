/* Baselines so slow or so fast that no machine's noise changes the verdict. */
#include "runs.h"

#define RUN "--load=stress --size=256 --threads=1 "

TestSuite(baseline, .init = prepare_runs_without_gpu, .fini = stats_folder_remove);

static struct path save_json(json_t *report)
{
    char *text = json_dumps(report, 0);
    struct path path = save("baseline.json", text);
    free(text);
    return path;
}

static void set_gflops(json_t *figures, double gflops)
{
    MUST(json_object_set_new(figures, "gflops", json_real(gflops)));
}

Test(baseline, only_a_slowdown_past_the_percentage_gives_1)
{
    json_t *report = json_deep_copy(load_report(RUN "--duration=0.01"));
    set_gflops(report, 1e-12);
    struct path path = save_json(report);
    struct outcome outcome =
        load(RUN "--duration=0.01 --baseline=%s --fail-on-regression=0", path.text);
    MUST_EQUAL(outcome.code, 0);
    expect_holds(outcome.out, "against the baseline's");

    set_gflops(report, 1e6);
    save_json(report);
    outcome = load(RUN "--duration=0.01 --json --baseline=%s --fail-on-regression=90%%", path.text);
    MUST_EQUAL(outcome.code, 1);
    expect_holds(outcome.errors, "regression of more than 90%");
    expect_promised_keys(outcome.json);
    cr_expect_float_eq(number_at(outcome.json, "baseline.0.change_percent"),
                       (number_at(outcome.json, "gflops") / 1e6 - 1) * 100, 1e-5);

    /* A fall to no less than a millionth of a billionth is within this percentage. */
    MUST_EQUAL(
        load(RUN "--duration=0.01 --baseline=%s --fail-on-regression=99.9999999999999", path.text)
            .code,
        0);
    MUST_EQUAL(load(RUN "--duration=0.01 --baseline=%s", path.text).code, 0);
    json_decref(report);
}

Test(baseline, one_slower_part_is_a_regression)
{
    struct path path =
        save("baseline.json",
             "\xef\xbb\xbf{\"workload\": \"all\", \"backend\": \"simd\", \"gflops\": 1e-12,\r\n"
             "\"parts\": [{\"workload\": \"gemm\", \"backend\": \"simd\", \"gflops\": 1e-12},\r\n"
             "{\"workload\": \"reduction\", \"backend\": \"simd\", \"gflops\": 1000000}]}");
    struct outcome outcome =
        load(RUN "--workload=all --duration=0.01 --baseline=%s --fail-on-regression=10", path.text);
    MUST_EQUAL(outcome.code, 1);
    expect_holds(outcome.errors, "reduction on simd");
    cr_expect_null(strstr(outcome.errors, "gemm"));
}

#define GEMM "{\"workload\": \"gemm\", \"backend\": \"simd\", "

Test(baseline, a_useless_one_is_refused_before_the_run)
{
    static const char *const cases[][2] = {
        { "", "is not JSON" },
        { GEMM "\n\"gflops\": 1", "is not JSON: line 2" },
        { "[]", "not from rkctl load" },
        { GEMM "\"gflops\": \"1\"}", "not a number" },
        { GEMM "\"gflops\": 0}", "other than idle" },
        { GEMM "\"gflops\": 1, \"gflops\": 2}", "duplicate" },
        { GEMM "\"gflops\": 1, \"wrong\": 2}", "that run failed" },
        { GEMM "\"gflops\": 1, \"size\": 255}", "its size is 255, and this run's is 256" },
        { GEMM "\"gflops\": 1, \"threads\": 2}", "its threads is 2" },
        { GEMM "\"gflops\": 1, \"load\": \"light\"}", "its load is \"light\"" },
        { "{\"workload\": \"conv2d\", \"backend\": \"simd\", \"gflops\": 1}", "its workload is" },
        { "{\"workload\": \"gemm\", \"backend\": \"all\", \"gflops\": 1}", "this run has no GPU" },
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct path path = save("baseline.json", cases[at][0]);
        expect_refusal(load(RUN "--duration=1000 --baseline=%s --fail-on-regression=5", path.text),
                       2, cases[at][1]);
    }
    expect_refusal(load(RUN "--duration=1000 --baseline=/no/such"), 2, "No such file");
    expect_refusal(load(RUN "--json --baseline=/no/such"), 2, "needs --duration");
    expect_refusal(load("--duration=1000 --baseline=/no/such"), 2, "idle sends nothing");
}
