#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "fast_share.h"
#include "harness.h"

EXAMPLE_SUITE(infer);

enum { INPUTS = 32, UNITS = 64, GATES = 4 };

/* The model as docs/examples.md gives it, in double precision. */
static struct {
    double from_input[INPUTS][GATES][UNITS], from_output[UNITS][GATES][UNITS];
    double bias[GATES][UNITS], readout[UNITS];
    double output[UNITS], cell[UNITS];
    uint64_t random;
} model;

static void draw(double *values, int count, double scale)
{
    for (int i = 0; i < count; i++) {
        model.random = model.random * 6364136223846793005u + 1442695040888963407u;
        values[i] = scale * (ldexp((double)(model.random >> 40), -23) - 1);
    }
}

static void draw_gates(double gates[GATES][UNITS])
{
    for (int gate = 0; gate < GATES; gate++)
        draw(gates[gate], UNITS, 0.25);
}

static void draw_weights(void)
{
    for (int i = 0; i < INPUTS; i++)
        draw_gates(model.from_input[i]);
    for (int i = 0; i < UNITS; i++)
        draw_gates(model.from_output[i]);
    draw_gates(model.bias);
    draw(model.readout, UNITS, 0.25);
}

static double logistic(double x)
{
    return (1 + tanh(x / 2)) / 2;
}

static double score_next_step(void)
{
    double x[INPUTS], previous[UNITS], score = 0;
    draw(x, INPUTS, 1);
    memcpy(previous, model.output, sizeof previous);
    for (int unit = 0; unit < UNITS; unit++) {
        double sum[GATES];
        for (int gate = 0; gate < GATES; gate++) {
            sum[gate] = model.bias[gate][unit];
            for (int i = 0; i < INPUTS; i++)
                sum[gate] += model.from_input[i][gate][unit] * x[i];
            for (int i = 0; i < UNITS; i++)
                sum[gate] += model.from_output[i][gate][unit] * previous[i];
        }
        model.cell[unit] = logistic(sum[1]) * model.cell[unit] + logistic(sum[0]) * tanh(sum[2]);
        model.output[unit] = logistic(sum[3]) * tanh(model.cell[unit]);
        score += model.readout[unit] * model.output[unit];
    }
    return score;
}

static void check_scores(const char *options, int steps, int swap_at, uint64_t seed)
{
    char *line = run_ok(format("rk-infer --scores --steps %d%s", steps, options)).out;
    cr_assert(count_lines(line) == (size_t)steps + 1);
    cr_assert_str_eq(strsep(&line, "\n"), "step,score");

    model.random = seed;
    draw_weights();
    double largest = 0;
    for (int step = 0; step < steps; step++) {
        if (step == swap_at)
            draw_weights();
        const long number = strtol(line, &line, 10);
        const double got = strtod(line + 1, &line), wanted = score_next_step();
        cr_assert(number == step && fabs(got - wanted) < 5e-6, "step %d: %.9g, not %.9g", step, got,
                  wanted);
        largest = fmax(largest, fabs(got - wanted));
    }
    cr_log_info("largest error %.2g", largest);
}

Test(infer, matches_the_reference_with_new_weights_half_way)
{
    check_scores("", 60, 30, 1);
}

/* The program has no input by which to hold it, so it is caught in the middle of an endless run. */
Test(infer, takes_the_fast_path_before_and_after_new_weights)
{
    const child running = start_on_gpu("rk-infer --steps 1000000000000 --swap-at 30");
    expect_mostly_fast(&running, 1, 60);
    cr_assert(kill(running.pid, SIGINT) == 0);
    cr_expect(await_exit(&running).status == -SIGINT);
}

/* The weights then need several blocks. Only the simulated GPU heeds the variable. */
Test(infer, matches_the_reference_on_a_gpu_with_64_kib_for_a_block)
{
    setenv("GPUSIM_ATTRIBUTE", "97:65536", 1);
    check_scores("", 12, 6, 1);
}

Test(infer, swaps_at_the_very_first_step)
{
    check_scores(" --swap-at 0 --seed 99", 3, 0, 99);
}

Test(infer, swaps_at_the_very_last_step)
{
    check_scores(" --swap-at 4 --seed 18446744073709551615", 5, 4, UINT64_MAX);
}

Test(infer, reports_latency_and_says_where_it_was_measured)
{
    const char *report = run_ok("rk-infer --steps 10").out, *backend = getenv("RK_BACKEND");
    if (backend && strcmp(backend, "auto") != 0)
        cr_expect(strstr(report, format("back end: %s (", backend)), "%s", report);
    cr_expect(strstr(report, "steps: 10,"), "%s", report);
    cr_expect(!strstr(report, "(simulated)") == !strstr(report, "not a GPU's"), "%s", report);

    const char *labels[] = { "p50 ", "p90 ", "p99 ", "p99.9 ", "max " };
    double previous = 0;
    for (int i = 0; i < 5; i++) {
        const char *label = strstr(report, labels[i]);
        const double latency = label ? strtod(label + strlen(labels[i]), NULL) : 0;
        cr_expect(latency > 0 && latency >= previous, "%s", report);
        previous = latency;
    }
}

Test(infer, ctrl_c_ends_it_while_it_works)
{
    const child running = start("rk-infer --scores --steps 1000000000000");
    await_output(&running, "step,score\n");
    cr_assert(kill(running.pid, SIGINT) == 0);
    cr_expect(await_exit(&running).status == -SIGINT);
}

Test(infer, reports_what_goes_wrong)
{
    expect_failure("rk-infer --steps 0", 2, "--steps");
    expect_failure("rk-infer --steps 5 --swap-at 5", 2, "--swap-at");
    expect_failure("rk-infer --seed -1", 2, "--seed");
    expect_failure("rk-infer model.bin", 2, "model.bin");
    expect_write_errors_noticed("rk-infer --steps 1");
}
