/* What only a long input shows. */
#include <stdlib.h>
#include <string.h>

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

Test(long_stream, outliers_takes_256_mib_of_keys_and_no_more)
{
    enum { KEY_BYTES = 1 << 19, KEYS = 512 };
    char *row = format("%0*d,1\n", KEY_BYTES, 0);
    child running = start("rk-outliers - --key k --value v");
    feed(&running, "k,v\n", 4);
    for (int key = 0; key < KEYS; key++) {
        memcpy(row, format("%03d", key), 3);
        feed(&running, row, KEY_BYTES + 3);
    }
    feed(&running, "x,1\n", 4);
    const outcome result = finish(&running);
    expect_failed(&result, 1, "row 513: more than 1000000 different keys, or 256 MiB");
}
