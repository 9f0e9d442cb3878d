#ifndef RK_ENDPOINT_SENDER_H
#define RK_ENDPOINT_SENDER_H

#include "endpoint/cursor.h"
#include "endpoint/tap.h"
#include "ring/backup.h"

struct rk_sender {
    struct rk_handle handle;
    const uint32_t *attention; /* its link's, or its notice's */
    uint32_t heeded;           /* that word, when it last looked */
    uint32_t mark;             /* of every message */
    uint32_t flags;
    bool is_streaming; /* faster than a cache line moves between cores, so it claims lines ahead */
    bool has_runs;     /* one stamp may serve several records; see rk_renew_envelopes() */
    bool seals;        /* its rings have seals; then it never takes rk_send()'s fast path */
    bool has_ticked;   /* or has said that it will; see rk_watermarks_expect() */
    uint64_t drops;
    int64_t max_age_ns;
    struct rk_spreader spreader;
    uint64_t ordinal;      /* less what has gone through the open cursor */
    uint64_t cursor_start; /* the position at which that was opened */
    struct rk_tap *tap;    /* or NULL; with one it never takes the fast path */

    /* Send times are sampled: a clock reading would cost as much as the rest of a send. */
    uint64_t next_sample; /* an ordinal */
    uint32_t sample_interval;
    int64_t last_sampled, last_traced;

    uint32_t reserved, stage_count;
    char *stage;                             /* for reservations with several shards */
    bool needs_mailbox;                      /* the wait is for that, and not for room */
    uint64_t needed_consumed[RK_MAX_SHARDS]; /* what each shard has to reach for a wait to end */
    uint64_t params_sent_at[RK_MAX_SHARDS];
    struct rk_route routes[];
};

/* The seals come last, so that these records do not wait for them. */
static inline void rk_sender_publish(const rk_sender *sender, const struct rk_route *route,
                                     uint32_t count)
{
    rk_ring_publish(route, count);
    if (RK_UNLIKELY(sender->seals))
        rk_ring_seal(route, count);
}

/* Makes a sender of `attachment`, which it then owns. */
int rk_sender_of_attachment(struct rk_attachment *attachment, const rk_sender_opts *opts,
                            rk_sender **made);

/* With the lock: sends the end of the stream, and frees the handle. */
void rk_sender_end(rk_sender *sender);

/* Takes the sender off its fast path. Fails after a fork or a stop, and during a reservation. */
int rk_sender_check(rk_sender *sender);

/* For struct rk_handle. */
bool rk_sender_arm(struct rk_handle *handle);

/* Puts a control record into every ring, each of which has room. */
void rk_sender_broadcast(rk_sender *sender, enum rk_record_kind kind, uint64_t key);

/* Waits until each shard has consumed what `needed_consumed` says. */
int rk_sender_wait(rk_sender *sender, struct rk_wait *wait);

/* Waits for a free slot in one shard's ring, or in all with RK_EVERY_SHARD. */
enum { RK_EVERY_SHARD = RK_MAX_SHARDS };
int rk_sender_wait_for_room(rk_sender *sender, uint32_t shard, struct rk_wait *wait);

#endif
