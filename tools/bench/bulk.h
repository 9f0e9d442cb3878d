/* The 1 MiB message, and how a reply is checked. */
#ifndef BENCH_BULK_H
#define BENCH_BULK_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

enum { BULK_PAIRS = 1 << 16 };

typedef struct word_pair {
    alignas(16) uint64_t number;
    uint64_t place;
} word_pair;

typedef struct bulk {
    word_pair pair[BULK_PAIRS];
} bulk;

/* One host thread cannot write and read every byte as fast as the bus moves them. So only the
 * first `whole` messages are written and checked in full, and the rest at 52 places, which include
 * both ends. */
static inline int bulk_stride(uint64_t number, uint64_t whole)
{
    return number < whole ? 1 : (BULK_PAIRS - 1) / 51;
}

static inline void write_bulk(bulk *room, uint64_t number, uint64_t whole)
{
    for (int at = 0; at < BULK_PAIRS; at += bulk_stride(number, whole)) {
        room->pair[at].number = ~number;
        room->pair[at].place = (uint64_t)at;
    }
}

static inline bool is_bulk(const bulk *got, uint64_t number, uint64_t whole)
{
    uint64_t differences = 0;
    for (int at = 0; at < BULK_PAIRS; at += bulk_stride(number, whole))
        differences |= (got->pair[at].number ^ ~number) | (got->pair[at].place ^ (uint64_t)at);
    return !differences;
}

#endif
