/* One stream of keys for every contender of the keyed sum. A message's value is its number, and its
 * result is its key's sum so far. */
#ifndef BENCH_SUMS_H
#define BENCH_SUMS_H

#include <stddef.h>
#include <stdint.h>

#include "harness/flow.h"

/* The keys may be read this far past the stream's end. */
enum { SUM_KEYS = 100000, SUM_BURST = 256, SUM_LOOKAHEAD = 16 };

/* A table's variant is a set of these. */
enum { ROOMY_TABLE = 1, PREFETCHING = 2 };

/* Makes the stream, and works out its results without a hash table. */
void make_key_stream(void);
const uint64_t *key_stream(void);

/* Results are added up like this, so that a check needs no second table. */
static inline uint64_t add_to_digest(uint64_t digest, uint64_t number, uint64_t sum)
{
    return digest + (sum ^ number);
}

/* Takes the digest, from 0, of the SUM_BURST results from `first` on. */
void check_digest(uint64_t first, uint64_t digest);

/* Runs the stream in steps of SUM_BURST. Returns millions of results a second for the part after
 * every key has been seen. */
double time_sums(step_fn *send, step_fn *receive, void *context);

/* The same through the ends of the actor "sum". */
struct ends;
double time_sums_through_rk(struct ends *ends, size_t window);

#endif
