/* What only a long input shows. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"

EXAMPLE_SUITE(long_stream);

Test(long_stream, outliers_takes_a_million_keys_and_no_more)
{
    FILE *file = fopen("in.csv", "w");
    cr_assert(file);
    fputs("k,v\n", file);
    for (int key = 1; key <= 1000000; key++)
        fprintf(file, "%d,1\n", key);
    fputs("1,2\n1,3\n1,12\n1000000,3\n1000000,5\n1000000,-9\none too many,1\n", file);
    cr_assert(fclose(file) == 0);

    const outcome result = expect_failure("rk-outliers in.csv --key k --value v --warmup 3", 1,
                                          "row 1000007: more than 1000000 different keys");
    cr_expect_str_eq(result.out, "row,key,value,mean,stddev,z\n"
                                 "1000003,1,12,2,1,10\n"
                                 "1000006,1000000,-9,3,2,-6\n");
}

Test(long_stream, ctrl_c_ends_outliers_while_nobody_reads_its_output)
{
    FILE *file = fopen("in.csv", "w");
    cr_assert(file);
    fputs("k,v\n", file);
    for (int row = 0; row < 100000; row++)
        fprintf(file, "a,%f\n", random_unit());
    cr_assert(fclose(file) == 0);

    int ends[2];
    cr_assert(pipe2(ends, O_CLOEXEC) == 0);
    cr_assert(fcntl(ends[1], F_SETPIPE_SZ, 4096) > 0);
    const child running = start_to("rk-outliers in.csv --key k --value v --sigma 0", ends[1]);
    cr_assert(close(ends[1]) == 0);
    char byte;
    for (int i = 0; i < 100; i++) /* past the header, so results are flowing */
        cr_assert(read(ends[0], &byte, 1) == 1);
    cr_assert(kill(running.pid, SIGINT) == 0);
    cr_expect(await_exit(&running).status == -SIGINT);
}
