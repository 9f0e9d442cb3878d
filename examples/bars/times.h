/* Times and spans of time as text, exact to the nanosecond. Further digits are dropped. */
#ifndef EXAMPLES_BARS_TIMES_H
#define EXAMPLES_BARS_TIMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TIME_RANGE "from 1900 to 2149"

/* ISO 8601, or decimal seconds since 1970. False if it is neither, or not within TIME_RANGE. */
bool read_time(const char *text, size_t length, int64_t *ns);

/* False unless it is a decimal number from 0 to `most_seconds`. */
bool read_seconds(const char *text, int64_t most_seconds, int64_t *ns);

/* Writes decimal seconds, and returns their end. */
char *put_seconds(char *to, int64_t ns);

#endif
