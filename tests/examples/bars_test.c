/* rk-bars: what it computes, reads and refuses. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "bars_reference.h"

EXAMPLE_SUITE(bars);

#define HEADER "key,start,open,high,low,close,volume,count\n"
#define SMALL_JOB "rk-bars out.csv in.csv " BARS_COLUMNS " --lateness 9e9 --window "

static void expect_rows(const char *window, const char *rows, const char *bars)
{
    write_text("in.csv", format("t,k,p,s\n%s", rows));
    run_ok(format(SMALL_JOB "%s", window));
    cr_expect_str_eq(sorted_lines(read_file("out.csv", NULL)), format(HEADER "%s", bars));
}

Test(bars, matches_a_plain_pass_over_two_feeds_with_disorder)
{
    const bars_result expected = write_feeds(is_on_gpu() ? 300 : 20000);
    for (int shards = 1; shards <= 3; shards += 2) {
        const outcome result = run(format(BARS_JOB " --shards %d", shards));
        expect_bars(&result, &expected);
    }
}

Test(bars, reads_times_to_the_nanosecond)
{
    expect_rows("0.000000001",
                "0,a,1,1\n1e-9,b,1,1\n-0.5,c,1,1\n1700000000.123456789,d,1,1\n2024-02-29,e,1,1\n"
                "2024-03-01 01:30-0130,f,1,1\n1900-01-01T00:00:00Z,g,1,1\n"
                "2100-03-01T02:00:00.0000000019+02,h,1,1\n",
                "a,0,1,1,1,1,1,1\nb,0.000000001,1,1,1,1,1,1\nc,-0.5,1,1,1,1,1,1\n"
                "d,1700000000.123456789,1,1,1,1,1,1\ne,1709164800,1,1,1,1,1,1\n"
                "f,1709262000,1,1,1,1,1,1\ng,-2208988800,1,1,1,1,1,1\n"
                "h,4107542400.000000001,1,1,1,1,1,1\n");
}

Test(bars, keeps_prices_and_sums_exact)
{
    const char *rows = "1,a,0.30000000000000004,0.1\n2,a,1e300,0.2\n3,a,-1e-20,-1e-18\n4,a,-0,-1\n";
    for (int row = 0; row < 30; row++)
        rows = format("%s1,b,1,9e17\n1,c,1,-900000000000000000.5\n", rows);
    expect_rows("60", rows,
                "a,0,0.30000000000000004,1e+300,-1e-20,0,-0.700000000000000001,4\n"
                "b,0,1,1,1,1,27000000000000000000,30\nc,0,1,1,1,1,-27000000000000000015,30\n");
}

Test(bars, quotes_keys_and_passes_over_empty_rows)
{
    expect_rows("60", "1,\"a,\"\"b\"\"\",1,1\n\n,,,\n1,,2,2\n  \n1,=1+1,3,3",
                "\"a,\"\"b\"\"\",0,1,1,1,1,1,1\n'=1+1,0,3,3,3,3,3,1\n,0,2,2,2,2,2,1\n");
}

Test(bars, writes_a_bar_from_a_pipe_once_its_window_is_over)
{
    static const char rows[] = "title\nt;k;p;s\n1;a;5;1\n\"2\";a;6;1\n";
    child running =
        start("rk-bars - - " BARS_COLUMNS " --window 2 --lateness 0 --skip 1 --delimiter ;");
    for (size_t at = 0; rows[at]; at++) {
        feed(&running, rows + at, 1);
        await_input_read(&running);
    }
    await_output(&running, HEADER "a,0,5,5,5,5,1,1\n");
    const outcome result = finish(&running);
    cr_expect(result.status == 0 && count_lines(result.out) == 3, "%s%s", result.out, result.err);
}

Test(bars, names_a_bad_row_and_keeps_the_old_output)
{
    static const char *const cases[][2] = {
        { "2023-02-29,a,1,1", "'2023-02-29' in column 't' is not a time" },
        { "1700000000000,a,1,1", "'1700000000000' in column 't' is too large for seconds" },
        { "1700000000000000000,a,1,1", "'1700000000000000000' in column 't' is too large" },
        { "1,a,,1", "'' in column 'p' is not a number" },
        { "1,a,1,1e18", "'1e18' in column 's' is not a number below" },
        { "1,a,1", "3 fields, but the header has 4" },
        { "1,\"a,1,1", "the quote that opens field 2 is never closed" },
        { "1,123456789012345678901234567890123456789012345678,1,1", "'123" },
    };
    write_text("out.csv", "old");
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        write_text("in.csv", format("t,k,p,s\n1,a,1,1\n%s\n2,a,1,1\n", cases[at][0]));
        expect_failure(SMALL_JOB "1", 1, format("in.csv: row 2: %s", cases[at][1]));
    }
    cr_expect_str_eq(read_file("out.csv", NULL), "old");
    cr_expect(count_files() == 2);
}

Test(bars, refuses_what_it_cannot_do)
{
    write_text("in.csv", "t,k,p,s\n1,a,1,1\n");
    expect_failure(SMALL_JOB "0", 2, "--window takes");
    expect_failure(SMALL_JOB "1 --top 101 top.csv", 2, "from 1 to 100");
    expect_failure(SMALL_JOB "1 --top 1 ./in.csv", 2, "both a feed and an output");
    expect_failure(SMALL_JOB "1 --top 1 ./out.csv", 2, "both OUT and the file of --top");
    expect_failure("rk-bars - in.csv " BARS_COLUMNS " --lateness 0 --window 1 --top 1 /dev/stdout",
                   2, "both OUT and the file of --top");
    expect_failure(SMALL_JOB "1 --key K", 1, "no column 'K'");
    expect_failure(SMALL_JOB "1 - --state state", 1, "can be read again");
    expect_failure(SMALL_JOB "1 --top 1 - --state state", 2, "outputs that are named files");
    expect_failure(SMALL_JOB "1 -", 1, "standard input: header row: missing");
    expect_failure(SMALL_JOB "1 --top 1 /dev/full", 1, "/dev/full: cannot write: No space left");
}

Test(bars, tells_of_two_keys_with_one_hash)
{
    write_text("in.csv", "t,k,p,s\n1,collideswith_the,1,1\n1,10055386.tBLXRa2,1,1\n");
    expect_failure(SMALL_JOB "1", 1, "has the same hash as another");
}

Test(bars, keeps_a_feed_that_stands_in_the_place_of_an_output)
{
    static const char rows[] = "t,k,p,s\n1,a,1,1\n";
    write_text("in.csv", rows);
    write_text("out.csv", rows);
    expect_failure(SMALL_JOB "1", 2, "out.csv has the columns of a feed");
    cr_expect_str_eq(read_file("out.csv", NULL), rows);

    write_text("in.csv", HEADER "a,0,1,1,1,1,1,1\n");
    for (int run = 0; run < 2; run++) /* bars of bars have a feed's columns too */
        run_ok(SMALL_JOB "1 --time start --key key --price close --size volume");
}

Test(bars, writes_its_header_after_what_a_script_has_printed)
{
    write_text("in.csv", "t,k,p,s\n1,a,1,1\n");
    write_text("log", "Bars:\n");
    const int log = open("log", O_WRONLY | O_APPEND | O_CLOEXEC);
    cr_assert(log >= 0);
    child running = start_to("rk-bars - in.csv " BARS_COLUMNS " --window 1 --lateness 0", log);
    cr_expect(finish(&running).status == 0);
    cr_assert(close(log) == 0);
    cr_expect_str_eq(read_file("log", NULL), "Bars:\n" HEADER "a,1,1,1,1,1,1,1\n");
}

Test(bars, warns_once_of_times_that_may_be_dates)
{
    static const char *const cases[][2] = { { "45322.39", "a spreadsheet's day number" },
                                            { "20240131", "if it is a date" },
                                            { "1970-01-01T12:00:00", NULL },
                                            { "1700000000", NULL } };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        write_text("in.csv", format("t,k,p,s\n%s,a,1,1\n%s,b,1,1\n", cases[at][0], cases[at][0]));
        const char *said = run_ok(SMALL_JOB "1").err, *warning = strstr(said, "counts as seconds");
        cr_expect(cases[at][1] ? warning && strstr(warning, cases[at][1]) &&
                                     !strstr(warning + 1, "counts as seconds")
                               : !warning,
                  "%s: %s", cases[at][0], said);
    }
}
