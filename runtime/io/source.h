/* What the ways of reading a source share. */
#ifndef RK_IO_SOURCE_H
#define RK_IO_SOURCE_H

#include "io/stage.h"
#include "io/stream.h"
#include "io/timekeeper.h"

struct rk_source {
    struct rk_stream stream;
    rk_sender *sender;
    size_t most; /* messages in a batch */
    uint64_t *keys;
    uint32_t *lengths;
    char *buffer; /* what was read and is not yet in the ring */
    size_t buffer_size, held;
    bool has_added_lf;         /* to a last line that lacked it */
    struct rk_address address; /* for reconnecting */
    bool input_failed;         /* the error is the input's, not the actor's */
    uint64_t abandoned;        /* records that it had read and not queued when it ended */

    struct rk_stage stage;
    struct rk_timekeeper timekeeper;

    struct rk_datagrams *datagrams;
    bool skips_short; /* the program has asked for that, so those are no loss */
    uint32_t drops;   /* the kernel's count, when it was last asked */
    uint64_t losses;  /* that the actor has been told of */
    int64_t drops_due;
};

/* For a source that waits without a reservation: whether to go on, and whether the actor does. */
int rk_source_check(rk_source *source);

/* Waits for room in the ring, and reserves it. It gives up at the order `last`. */
int rk_source_reserve(rk_source *source, enum rk_order last, struct rk_intake *batch);

/* Queues the reserved messages, and moves on by `bytes` in the same step. `times` may be NULL. */
int rk_source_commit(rk_source *source, const struct rk_intake *batch, const int64_t *times,
                     size_t bytes);

/* Whether the records that it has read and not queued are lost, and to be counted as that, if it
 * ends with `status`. */
bool rk_source_abandons(const rk_source *source, int status);
void rk_source_count_abandoned(rk_source *source, uint64_t records);

/* Queues the buffer's whole records, and moves the rest to its start. */
int rk_source_send_buffer(rk_source *source);

/* `result` is that of a read that brought no bytes. */
int rk_source_end_input(rk_source *source, ssize_t result);

/* Reads the endpoint's file, pipe or connection to its end. */
int rk_source_read(rk_source *source);

/* peers.c: the cause is the last error. Only the first, the second, the fourth and so on of a kind
 * make an event, or a bad peer would flood them. */
void rk_source_announce(const struct rk_stream *stream, uint64_t number, const char *what);
void rk_source_lose_peer(rk_source *source);

/* reconnect.c: reads one connection after another until the source has to end. */
int rk_source_keep_connecting(rk_source *source);

/* listener.c: reads from all of a listener's peers until the source has to end. */
int rk_source_serve_peers(rk_source *source);

#endif
