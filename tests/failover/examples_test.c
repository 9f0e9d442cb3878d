/* The examples give the same output with and without a fault, within rounding. */
#include <math.h>

#include "examples/filter_reference.h"
#include "examples/harness.h"
#include "support/support.h"

EXAMPLE_SUITE(examples);

/* Leaves the fault set, once a run that may not fail over has shown that it strikes. Returns what
 * that run printed. */
static const char *set_fault(const char *command, const char *fault)
{
    cr_assert(!setenv("GPUSIM_FAULT", fault, 1) && !setenv("RK_RECOVERY", "stop", 1));
    const char *printed = expect_failure(command, 1, "GPU").out;
    cr_assert(!unsetenv("RK_RECOVERY"));
    return printed;
}

/* Numbers with a point may differ by `tolerance`; all else has to be the same. */
static void expect_alike(char *got, char *wanted, double tolerance)
{
    MUST_EQUAL(count_lines(got), count_lines(wanted));
    while (got && wanted) {
        const char *field = strsep(&got, ",\n"), *due = strsep(&wanted, ",\n");
        double error = fabs(strtod(field, NULL) - strtod(due, NULL));
        if (strcmp(field, due) != 0 &&
            !(strchr(due, '.') && error <= tolerance * fmax(1, fabs(strtod(due, NULL)))))
            cr_assert_fail("'%s' came in the place of '%s'", field, due);
    }
    cr_assert(!got && !wanted);
}

static void check_printed(const char *command, const char *fault, double tolerance)
{
    require_simulator();
    char *wanted = run_ok(command).out;
    size_t lines_before = count_lines(set_fault(command, fault));
    cr_log_info("it struck after %zu of %zu lines", lines_before, count_lines(wanted));
    cr_assert_lt(lines_before, count_lines(wanted));
    expect_alike(run_ok(command).out, wanted, tolerance);
}

Test(examples, filter)
{
    enum { CHANNELS = 2, FRAMES = 6000 };
    static double samples[CHANNELS * FRAMES];
    const char *command = "rk-filter in.wav out.wav --taps taps";
    SF_INFO info = { .samplerate = 8000, .channels = CHANNELS };
    require_simulator();
    info.format = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
    for (size_t at = 0; at < COUNT_OF(samples); at++)
        samples[at] = random_unit() - 0.5;
    SNDFILE *file = sf_open("in.wav", SFM_WRITE, &info);
    cr_assert(file && sf_writef_double(file, samples, FRAMES) == FRAMES && !sf_close(file));
    random_filter("taps", 17);

    run_ok(command);
    sound wanted = read_sound("out.wav");
    set_fault(command, "illegal@50000");
    run_ok("rk-filter in.wav faulted.wav --taps taps");
    sound got = read_sound("faulted.wav");
    MUST_EQUAL(got.info.frames, FRAMES);
    for (size_t at = 0; at < COUNT_OF(samples); at++)
        if (!(fabs(got.samples[at] - wanted.samples[at]) < 1e-5))
            cr_assert_fail("sample %zu is %g, not %g", at, got.samples[at], wanted.samples[at]);
}

Test(examples, outliers)
{
    FILE *file = fopen("in.csv", "w");
    cr_assert(file && fputs("k,v\n", file) >= 0);
    for (int row = 0; row < 3000; row++)
        fprintf(file, "%d,%.9g\n", (int)(random_unit() * 40), random_unit());
    cr_assert(fclose(file) == 0);
    check_printed("rk-outliers in.csv --key k --value v --sigma 1", "ecc@120000", 1e-7);
}

static void put_sample(FILE *file, bool pulse)
{
    fputc(pulse ? 250 : 127, file);
    fputc(127, file);
}

/* A preamble, 88 bits that start with downlink format 17, and their CRC-24. */
static void put_frame(FILE *file)
{
    uint32_t crc = 0;
    for (int at = 0; at < 16; at++)
        put_sample(file, at == 0 || at == 2 || at == 7 || at == 9);
    for (int at = 0; at < 112; at++) {
        bool top = crc >> 23 & 1;
        bool bit = at < 5 ? 17 >> (4 - at) & 1 : at < 88 ? random_unit() < 0.5 : top;
        crc = crc << 1 ^ (bit != top ? 0xfff409 : 0);
        put_sample(file, bit);
        put_sample(file, !bit);
    }
}

Test(examples, adsb)
{
    FILE *file = fopen("in.bin", "w");
    cr_assert(file);
    for (int frames = 0; frames < 80; frames++)
        put_frame(file);
    cr_assert(fclose(file) == 0);
    check_printed("rk-adsb in.bin", "illegal@150000", 0);
}

Test(examples, infer)
{
    check_printed("rk-infer --scores --steps 16 --swap-at 3", "ecc@60000", 1e-5);
}
