/* The examples on public recordings and tables, which are not part of this repository. */
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "filter_reference.h"
#include "harness.h"
#include "outliers_reference.h"

EXAMPLE_SUITE(real_data);

/* The link keeps spaces in the folder's name out of the commands. */
static void link_data_or_skip(void)
{
    const char *folder = getenv("RK_TEST_DATA");
    if (folder && *folder) {
        cr_assert(symlink(folder, "data") == 0);
    } else {
        fprintf(stderr, "real_data::%s is skipped: RK_TEST_DATA is not set\n",
                criterion_current_test->name);
        cr_skip_test("RK_TEST_DATA is not set");
    }
}

static void check_sounds(const char *pattern, size_t count, int tap_count)
{
    glob_t found;
    cr_assert(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == count, "%s", pattern);
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        const char *path = found.gl_pathv[i];
        const filter lowpass = lowpass_filter(1000, read_sound(path).info.samplerate);
        run_ok(format("rk-filter %s out.wav --lowpass 1000", path));
        largest = fmax(largest, expect_filtered(path, "out.wav", &lowpass));

        const filter taps = random_filter("taps", tap_count);
        run_ok(format("rk-filter %s out.wav --taps taps", path));
        largest = fmax(largest, expect_filtered(path, "out.wav", &taps));
    }
    globfree(&found);
    cr_log_info("%s: largest error %.2g", pattern, largest);
}

Test(real_data, speech)
{
    link_data_or_skip();
    check_sounds("data/speech/*.wav", 3, 33);
}

Test(real_data, music)
{
    link_data_or_skip();
    check_sounds("data/music/*.wav", 1, 1024);
}

Test(real_data, wav_variants)
{
    link_data_or_skip();
    check_sounds("data/wav-variants/*.wav", 11, 2);
}

static size_t count_checked_outliers(const char *key, const char *value)
{
    const char *path = "data/sales/online-retail-2010-12-01_13.csv";
    const outcome result = run_ok(format("rk-outliers %s --key %s --value %s", path, key, value));
    const comparison found =
        expect_outliers(path, &(outlier_rule){ key, value, 4, 10 }, result.out);
    cr_log_info("%s by %s: largest relative error %.2g", value, key, found.largest_error);
    return found.outliers;
}

Test(real_data, sales)
{
    link_data_or_skip();
    cr_expect(count_checked_outliers("StockCode", "UnitPrice") == 88);
    cr_expect(count_checked_outliers("StockCode", "Quantity") == 372);
}

Test(real_data, adsb)
{
    link_data_or_skip();
    const char *listed = "";
    const char *row = strchr(read_file("data/adsb/df17-frames.csv", NULL), '\n');
    while (row && (row = strchr(row, ',')))
        listed = format("%s*%.28s;\n", listed, ++row);
    cr_assert(count_lines(listed) == 149);
    cr_expect_str_eq(run_ok("rk-adsb data/adsb/modes1.bin").out, listed);

    const char *aircraft = run_ok("rk-adsb data/adsb/modes1.bin --aircraft").out;
    cr_expect(strstr(aircraft, "\n4D2023 AMC421   2"), "%s", aircraft);
}
