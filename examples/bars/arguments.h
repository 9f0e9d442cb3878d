/* The command line of rk-bars. */
#ifndef EXAMPLES_BARS_ARGUMENTS_H
#define EXAMPLES_BARS_ARGUMENTS_H

#include <stddef.h>
#include <stdint.h>

enum { TIME, KEY, PRICE, SIZE, COLUMNS };
enum { MAX_FEEDS = 64 };

typedef struct arguments {
    const char *out, *top_out, *state; /* the last two may be NULL */
    char **feeds;
    size_t feed_count;
    const char *columns[COLUMNS];
    int64_t window_ns, lateness_ns, checkpoint_ns;
    uint64_t shards, top, title_lines;
    unsigned char delimiter;
} arguments;

extern const char usage[];

arguments parse_arguments(int argc, char **argv);

#endif
