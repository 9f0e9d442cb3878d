/* Turns a CSV file's rows into trades, as the decoder of its source. */
#ifndef EXAMPLES_BARS_FEED_H
#define EXAMPLES_BARS_FEED_H

#include <rk/rk.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "arguments.h"
#include "table.h"

/* The table refuses a longer row in its own words, so it has to see more than that. */
enum { LONGEST_RECORD = 2 * MAX_ROW_BYTES };

/* Each is on cache lines of its own, as each has a thread. */
typedef struct feed {
    alignas(128) const char *path;
    uint64_t number;
    bool is_file;
    uint64_t size;             /* of a file */
    atomic_uint_fast64_t done; /* bytes; the main thread shows them */
    table rows;
    bool counts_rows;    /* it has read from the start, and not from a checkpoint */
    rk_decoding *record; /* during a call of the decoder */
    bool has_trade;      /* from that call */
    bool has_had_trade;  /* from any */
} feed;

/* It reads a file's header at once, which a run from a checkpoint would not come past. */
void feed_open(feed *self, const arguments *args, size_t number);
void feed_close(feed *self);

/* Whether the file has a header with the feeds' columns, and that is not `own_header`. */
bool looks_like_feed(const char *path, const arguments *args, const char *own_header);

rk_decode_fn feed_decode;

#endif
