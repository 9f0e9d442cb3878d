/* The streams that the traffic program can send, and what each must give back. */
#ifndef RK_TESTS_PLANTED_STREAMS_H
#define RK_TESTS_PLANTED_STREAMS_H

#include <stdbool.h>
#include <stddef.h>

#include "messages.h"

struct stream {
    const char *name, *type;
    uint32_t words; /* of its input type */
    uint32_t messages;
    uint32_t input_capacity, output_capacity;
    uint32_t keys, table_capacity;
    bool evicts; /* from a table of one key; or else a message that finds it full is dropped */
    bool hop;    /* a second actor follows, fed through device memory */
    int32_t last_params; /* sent before the end, if not 0 */
    bool stale;          /* expired messages lead the first batch */
    bool lone;           /* each message comes after a pause */
    bool fails_over;     /* early on, after a checkpoint */
    uint32_t repeats;    /* on new actors, for what can go wrong once in a stream */
};

extern const struct stream streams[];
extern const size_t stream_count;

uint64_t stream_key(const struct stream *stream, uint32_t number);

/* Returns its length in bytes. */
uint32_t stream_message(const struct stream *stream, uint32_t number, uint32_t *words);

/* Call it for each message in turn: it keeps the actor's state. Returns how many outputs. */
uint32_t stream_outputs(const struct stream *stream, uint32_t number, note outputs[MOST_OUTPUTS]);

#endif
