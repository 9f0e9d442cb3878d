/* Decimal numbers, read and written without the C library wherever that is exact. A text is all of
 * its `length` bytes, and needs no terminating zero. */
#ifndef EXAMPLES_BARS_NUMBERS_H
#define EXAMPLES_BARS_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>

#include "messages.h"

/* The most that any of the put functions writes. */
enum { NUMBER_ROOM = 64 };

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* False unless it is a decimal number of less than 1e18 either side of zero. Digits past the 18th
 * decimal are dropped. The units are rounded down, and the parts are those of PARTS_IN_UNIT. */
bool read_exact(const char *text, size_t length, int64_t *units, uint64_t *parts);

/* The nearest double. False unless it is a finite decimal number. */
bool read_double(const char *text, size_t length, double *number);

/* These return the end of what they wrote. */
char *put_count(char *to, uint64_t count);
char *put_amount(char *to, amount sum);
char *put_double(char *to, double number); /* so that it reads back the same */

#endif
