/* Types shared by the windows of rk-bars and the program around them. */
#ifndef EXAMPLES_BARS_MESSAGES_H
#define EXAMPLES_BARS_MESSAGES_H

#include <stdint.h>

enum { MAX_KEY_BYTES = 47, MAX_TOP = 100 };

/* A size counts in whole units and in these parts of one, as a sum of doubles would depend on the
 * order of adding. */
#define PARTS_IN_UNIT UINT64_C(1000000000000000000)

/* Added to each time since 1970. rk's times are positive, and this makes them so from 1900 on. */
#define TIME_BIAS_NS INT64_C(2208988800000000001)

/* Padded with zeros. */
typedef union key_text {
    char bytes[MAX_KEY_BYTES + 1];
    uint64_t words[(MAX_KEY_BYTES + 1) / 8];
} key_text;

typedef struct trade {
    key_text key;
    uint64_t place; /* its feed's number and then its offset there, which settles ties of time */
    double price;
    int64_t size_units; /* rounded down, so that the parts are never negative */
    uint64_t size_parts;
} trade;

/* A sum of sizes. Its units have 128 bits, which no number of rows can fill. */
typedef struct amount {
    int64_t high_units;
    uint64_t low_units, parts;
} amount;

typedef struct bar {
    key_text key;
    int64_t start;
    double open, high, low, close;
    amount volume;
    uint64_t count;
    uint64_t has_two_keys; /* their hashes are the same, so the bar is wrong */
} bar;

typedef struct ranking_size {
    uint64_t keys;
} ranking_size;

typedef struct standing {
    key_text key;
    amount volume;
} standing;

typedef struct rank {
    int64_t start;
    uint64_t number; /* from 1 */
    standing holder;
} rank;

#endif
