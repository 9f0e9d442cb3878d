#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "fast_share.h"
#include "harness.h"
#include "outliers_reference.h"

EXAMPLE_SUITE(outliers);

#define COLUMNS "--key k --value v --warmup 3"
#define HEADER "row,key,value,mean,stddev,z\n"

/* 1, 2 and 3 have mean 2 and deviation 1. */
#define FOUR_ROWS "k,v\na,1\na,2\na,3\na,12\n"
#define THEIR_OUTLIER HEADER "4,a,12,2,1,10\n"

static outcome run_on(const char *csv, const char *options)
{
    write_text("in.csv", csv);
    return run(format("rk-outliers in.csv " COLUMNS "%s", options));
}

static outcome expect_output(const char *csv, const char *options, const char *wanted)
{
    const outcome result = run_on(csv, options);
    cr_expect(result.status == 0, "%s", result.err);
    cr_expect_str_eq(result.out, wanted);
    return result;
}

static void expect_refused(const char *csv, const char *cause, const char *printed)
{
    const outcome result = run_on(csv, "");
    expect_failed(&result, 1, cause);
    cr_expect_str_eq(result.out, printed);
}

/* Keys take turns at random; each has a level of its own, with a spike now and then. */
static void write_readings(const char *const *keys, int key_count, int rows)
{
    FILE *file = fopen("in.csv", "w");
    cr_assert(file);
    fputs("v,note,k\n", file);
    for (int row = 0; row < rows; row++) {
        const int key = (int)(random_unit() * random_unit() * key_count);
        const double spread = random_unit() < 0.03 ? 40 : 1;
        if (random_unit() > 0.02)
            fprintf(file, "%.17g", 1000.0 * key + spread * (random_unit() - 0.5));
        fprintf(file, ",\"x,\"\"y\"\"\",%s\n", keys[key]);
    }
    cr_assert(fclose(file) == 0);
}

static size_t check_readings(const char *options, double sigma, size_t warmup)
{
    const outcome result = run_ok(format("rk-outliers in.csv --key k --value v%s", options));
    const outlier_rule rule = { "k", "v", sigma, warmup };
    return expect_outliers("in.csv", &rule, result.out).outliers;
}

static void write_sensors(void)
{
    const char *keys[60];
    for (int i = 0; i < 60; i++)
        keys[i] = format("sensor-%d", i);
    write_readings(keys, 60, 3000);
}

Test(outliers, matches_the_reference_over_many_keys)
{
    write_sensors();
    cr_expect(check_readings("", 4, 10) > 10);
    cr_expect(check_readings(" --sigma 1.5 --warmup 0", 1.5, 0) > 100);
}

Test(outliers, takes_the_fast_path_over_many_keys)
{
    write_sensors();
    const char *csv = read_file("in.csv", NULL);
    int64_t values = 0;
    for (const char *end = strchr(csv, '\n'); end[1]; end = strchr(end + 1, '\n'))
        values += end[1] != ',';
    child running = start_on_gpu("rk-outliers - --key k --value v");
    feed(&running, csv, strlen(csv));
    expect_mostly_fast(&running, 1, values);
    const outcome result = finish(&running);
    cr_expect(result.status == 0, "%s", result.err);
    cr_expect(expect_outliers("in.csv", &(outlier_rule){ "k", "v", 4, 10 }, result.out).outliers >
              10);
}

Test(outliers, one_hot_key_with_more_results_than_the_rings_hold)
{
    write_readings((const char *[]){ "hot" }, 1, 3000);
    cr_expect(check_readings(" --sigma 0", 0, 10) > 2800);
}

Test(outliers, long_and_odd_keys_stay_apart_and_come_back_intact)
{
    const char *keys[] = { "",        "a",          "A",        "\" a\"",     "\"a \"",
                           "\"a,b\"", "\"a\"\"b\"", "\"a\nb\"", "caf\xC3\xA9" };
    write_readings(keys, sizeof keys / sizeof *keys, 1000);
    cr_expect(check_readings(" --sigma 0 --warmup 2", 0, 2) > 900);

    write_readings((const char *[]){ format("%070000d", 1), format("%070000d", 2) }, 2, 30);
    cr_expect(check_readings(" --sigma 0 --warmup 2", 0, 2) > 20);
}

Test(outliers, keeps_its_digits_far_from_zero)
{
    expect_output("k,v\na,1000000001\na,1000000002\na,1000000003\na,1000000012\n", "",
                  HEADER "4,a,1.00000001e+09,1e+09,1,10\n");
}

Test(outliers, warmup_sigma_and_zero_deviation_are_exact_limits)
{
    expect_output(FOUR_ROWS, " --sigma 9.999", THEIR_OUTLIER);
    expect_output(FOUR_ROWS, " --sigma 10", HEADER);
    expect_output(FOUR_ROWS, " --warmup 4", HEADER);
    expect_output("k,v\na,0.1\na,0.1\na,0.1\na,0.1\na,99\n", "", HEADER);
    expect_output("k,v", "", HEADER);
}

Test(outliers, reads_what_spreadsheets_save)
{
    expect_output("\xEF\xBB\xBF\"k\",\"v\"\r\n\"a\",\"1\"\r\n\r\na,2\r\na, 3 \r\na,1.2E+01", "",
                  THEIR_OUTLIER);
    expect_output("k;v\na;1\na;2\na;3\na;12\n", " --delimiter ;", THEIR_OUTLIER);
    const char *tabs = "x\tk\tv\n\ta\t1\n\ta\t2\n\ta\t3\n\ta\t12\n";
    expect_output(tabs, " --delimiter tab", THEIR_OUTLIER);
    expect_output(tabs, " --delimiter \t", THEIR_OUTLIER);
}

Test(outliers, empty_values_count_as_rows_and_blank_lines_do_not)
{
    const outcome result = expect_output("\nk,v\na,1\n\na,\na,2\n,\na,3\n\na,\"\"\na,-8\n", "",
                                         HEADER "7,a,-8,2,1,-10\n");
    cr_expect(strstr(result.err, "skipped 3 rows"), "%s", result.err);
}

Test(outliers, missing_values_are_skipped_and_counted)
{
    const outcome result = expect_output("k,v\na,1\na,NaN\na,2\na,n/a\na,NA\na,#N/A\na,NULL\n"
                                         "a,-nan\na,None\na,\\N\na,3\na,12\n",
                                         "", HEADER "12,a,12,2,1,10\n");
    cr_expect(strstr(result.err, "skipped 8 rows"), "%s", result.err);
}

Test(outliers, passes_over_title_lines_however_they_end)
{
    expect_output("5\" pipes, by day\n\n" FOUR_ROWS, " --skip 1", THEIR_OUTLIER);
    expect_output("\xEF\xBB\xBFTitle\r\n\r\n,\r\n" FOUR_ROWS, " --skip 3", THEIR_OUTLIER);
    expect_output("Title\rk,v\r" FOUR_ROWS, " --skip 2", THEIR_OUTLIER);
    expect_refused("Title\n" FOUR_ROWS, "--skip N", "");
    const outcome result = run_on(FOUR_ROWS, " --skip 9");
    expect_failed(&result, 1, "--skip passes over all of it");
}

Test(outliers, matches_the_rule_for_huge_and_tiny_values)
{
    expect_output("k,v\na,1e200\na,2e200\na,3e200\na,12e200\n", "",
                  HEADER "4,a,1.2e+201,2e+200,1e+200,10\n");
    expect_output("k,v\na,1e-200\na,2e-200\na,3e-200\na,12e-200\n", "",
                  HEADER "4,a,1.2e-199,2e-200,1e-200,10\n");
    /* Next to 1e200 the first three are as good as zeros, and after it the key is still judged. */
    expect_output("k,v\na,1\na,2\na,3\na,1e200\na,-1e300\n", "",
                  HEADER "4,a,1e+200,2,1,1e+200\n5,a,-1e+300,2.5e+199,5e+199,-2e+100\n");
}

Test(outliers, keys_stay_text_in_spreadsheets_and_terminals)
{
    const char *keys[][2] = {
        { "=1+1", "'=1+1" },
        { "'=1+1", "''=1+1" },
        { "@SUM(A1)", "'@SUM(A1)" },
        { "-2+3", "'-2+3" },
        { "\" +A1\"", "\"' +A1\"" },
        { "-2.5", "-2.5" },
        { "'tis", "'tis" },
        { "\x1B[2J", "\\x1B[2J" },
        { "\\x1B[2J", "\\x5Cx1B[2J" },
        { "C:\\dir", "C:\\dir" },
        { "\"a\rb\"", "\"a\\x0Db\"" },
        { "\xC2\x9BH", "\\xC2\\x9BH" },
        { "\x9BH", "\\x9BH" },
        { "\x7F\xC2\x80\xC2\x9F\xC2\xA0", "\\x7F\\xC2\\x80\\xC2\\x9F\xC2\xA0" },
        { "\xE2\x82\xAC\xF0\x9F\x98\x80", "\xE2\x82\xAC\xF0\x9F\x98\x80" },
        { "\xE2\x9BH\xC0\x9B\xF0\x9B", "\xE2\\x9BH\xC0\\x9B\xF0\\x9B" },
        { "\xC5\x9B caf\xE9", "\xC5\x9B caf\xE9" },
    };
    const char *csv = "k,v\n", *wanted = HEADER;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const char *key = keys[i][0];
        csv = format("%s%s,1\n%s,2\n%s,3\n%s,12\n", csv, key, key, key, key);
        wanted = format("%s%zu,%s,12,2,1,10\n", wanted, 4 * i + 4, keys[i][1]);
    }
    expect_output(csv, "", wanted);
}

Test(outliers, messages_show_escape_codes_as_text)
{
    expect_refused("k,v\na,\x1B[2J\n", "'\\x1B[2J' in column", HEADER);
    expect_refused("k,\x1B]0;v\a\n", "'\\x1B]0;v\\x07'", "");
}

Test(outliers, a_row_may_have_a_mebibyte_and_is_refused_as_it_passes_that)
{
    enum { LIMIT = 1 << 20 };
    expect_output(format(FOUR_ROWS "\r\n%0*d,1\r\n", LIMIT - 2, 0), "", THEIR_OUTLIER);

    /* The input stays open, and the row has many lines. */
    char *endless = memset(keep(malloc(LIMIT + 1)), '\n', LIMIT + 1);
    endless[0] = '"';
    endless[LIMIT] = 'x';
    const child running = start("rk-outliers - " COLUMNS);
    feed(&running, FOUR_ROWS, strlen(FOUR_ROWS));
    feed(&running, endless, LIMIT + 1);
    const outcome result = await_exit(&running);
    expect_failed(&result, 1, "row 5: longer than 1048576 bytes");
}

Test(outliers, a_bad_row_is_named_after_the_outliers_before_it)
{
    const char *bad[][2] = {
        { "a,12abc", "row 5: '12abc'" },
        { "a,nano", "row 5: 'nano'" },
        { "a,-2e300", "row 5: -2e+300 is past the limit of 1e+300" },
        { "a,inf", "row 5: 'inf'" },
        { "a,1e999", "row 5: '1e999'" },
        { "a,\"1,5\"", "row 5: '1,5'" },
        { "a,1,5", "row 5: 3 fields" },
        { "a", "row 5: 1 field," },
        { "a\"b,1", "row 5: a misplaced quote" },
        { "\"a,1", "row 5: the quote that opens field 1" },
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        expect_refused(format(FOUR_ROWS "%s\na,1000\n", bad[i][0]), bad[i][1], THEIR_OUTLIER);
}

Test(outliers, a_bad_header_says_what_to_do)
{
    expect_refused("k,price\na,1\n", "no column 'v' among 'k', 'price'", "");
    expect_refused("k,v,v\na,1,2\n", "columns 2 and 3 are both named 'v'", "");
    expect_refused("k;v\na;1\n", "--delimiter ';'", "");
    expect_refused("\"k\";\"v\"\na;1\n", "--delimiter ';'", "");
    expect_refused("\xFF\xFEk", "save it as UTF-8", "");
    expect_refused("", "empty", "");
    expect_failure("rk-outliers absent.csv " COLUMNS, 1, "absent.csv: No such file");
    expect_failure("rk-outliers . " COLUMNS, 1, "Is a directory");
}

Test(outliers, usage_errors_exit_with_2)
{
    expect_failure("rk-outliers " COLUMNS, 2, "one CSV file");
    expect_failure("rk-outliers - --key k", 2, "--value");
    expect_failure("rk-outliers - " COLUMNS " --sigma -1", 2, "--sigma");
    expect_failure("rk-outliers - " COLUMNS " --warmup 2.5", 2, "--warmup");
    expect_failure("rk-outliers - " COLUMNS " --delimiter ab", 2, "--delimiter");
}

Test(outliers, answers_on_a_pipe_as_the_bytes_arrive)
{
    child running = start("rk-outliers - " COLUMNS);
    for (const char *byte = "\xEF\xBB\xBF" FOUR_ROWS; *byte; byte++) {
        feed(&running, byte, 1);
        await_input_read(&running);
    }
    await_output(&running, THEIR_OUTLIER);
    cr_expect(finish(&running).status == 0);
}

Test(outliers, ctrl_c_ends_it_while_it_waits_for_input)
{
    const child running = start("rk-outliers - " COLUMNS);
    feed(&running, FOUR_ROWS, strlen(FOUR_ROWS));
    await_output(&running, THEIR_OUTLIER);
    cr_assert(kill(running.pid, SIGINT) == 0);
    const outcome result = await_exit(&running);
    cr_expect(result.status == -SIGINT);
    cr_expect_str_empty(result.err);
}

Test(outliers, notices_lost_output)
{
    write_text("in.csv", FOUR_ROWS);
    expect_write_errors_noticed("rk-outliers in.csv " COLUMNS);
}
