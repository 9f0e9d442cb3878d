/* Two feeds with disorder for rk-bars, and what a plain pass over each of them makes of it. */
#ifndef TESTS_EXAMPLES_BARS_REFERENCE_H
#define TESTS_EXAMPLES_BARS_REFERENCE_H

#include <stdbool.h>

#include "harness.h"

#define BARS_COLUMNS "--time t --key k --price p --size s"
#define BARS_JOB \
    "rk-bars out.csv a.csv b.csv " BARS_COLUMNS " --window 2.5 --lateness 0.8 --top 3 top.csv"

typedef struct bars_result {
    char *bars, *ranks; /* the lines of the bars are sorted */
    size_t late;
} bars_result;

bool is_on_gpu(void);

/* Writes the feeds of BARS_JOB, with `rows` each. */
bars_result write_feeds(size_t rows);

void expect_bars(const outcome *result, const bars_result *expected);

/* The header stays first. */
char *sorted_lines(const char *text);

#endif
