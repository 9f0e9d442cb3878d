/* The streams that the traffic program can send: a chain of actors, and messages for it. */
#ifndef RK_TESTS_PLANTED_STREAMS_H
#define RK_TESTS_PLANTED_STREAMS_H

#include <rk/rk.h>
#include <stdbool.h>

#include "messages.h"

enum { MOST_STAGES = 8, MOST_SENDERS = 2, RECLAIMING_BURST = 4 };

enum pace {
    MIXED,  /* bursts of many sizes: each is awaited at first, and later they keep the rings full */
    LONE,   /* each message is awaited */
    EVEN,   /* bursts of RECLAIMING_BURST, each of which is awaited */
    UNREAD, /* each comes after a pause, and outputs are read only when the rings are full */
};

/* What the GPU writes over again and again; see reuse.h. */
enum reuse { NO_REUSE, REUSES_LETTERS, REUSES_SAVES };

struct stream {
    const char *name;
    const char *types[MOST_STAGES];
    uint32_t words; /* of the first one's input */
    uint32_t messages;
    uint32_t input_capacity, output_capacity;
    enum pace pace;
    uint32_t keys, table_capacity;
    rk_table_policy when_full;
    rk_error_policy on_error;
    /* One in so many messages has each of these deeds done to it, at each stage; or none. */
    uint32_t forgets, fails, keeps_silent;
    uint32_t tick_every, params_every;
    bool has_two_senders; /* one for odd keys and one for even, each with an order of its own */
    bool has_extras;      /* some messages have a tag, a time or a distant deadline */
    bool has_buffer;
    bool is_split;      /* the last stage has a shard for odd keys and one for even */
    bool reclaims;      /* its keys and deeds are those of reclaiming_burst[] */
    bool counts_fences; /* on the way of each message that comes from the other sender */
    bool is_ordered;    /* the first stage has two shards, which take turns */
    bool is_stale;      /* expired messages lead the first batch */
    bool is_leased;
    bool
        arrives_whole; /* no poll sees a part of a send, so lone messages stay on their short way */
    bool fails_over;   /* early on, after a checkpoint */
    enum reuse reuse;
    uint32_t repeats; /* on new actors, for what can go wrong once in a stream */
};

extern const struct stream streams[];
extern const size_t stream_count;

uint64_t stream_key(const struct stream *stream, uint32_t number);

uint32_t stream_sender(const struct stream *stream, uint64_t key);

/* Results keep their order only among keys that have the same track. */
uint32_t stream_track(const struct stream *stream, uint64_t key);

/* Returns its length in bytes. */
uint32_t stream_message(const struct stream *stream, uint32_t number, uint32_t *words);

#endif
