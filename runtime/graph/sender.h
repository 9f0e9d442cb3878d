#ifndef RK_GRAPH_SENDER_H
#define RK_GRAPH_SENDER_H

#include "graph/handle.h"

/* Why another thread wants the sender off its quickest path. */
enum { RK_SENDER_RESAMPLE = 1, RK_SENDER_REFUSED = 2, RK_SENDER_ENDED = 4 };

struct rk_sender {
    struct rk_handle handle;
    uint32_t attention;
    uint32_t quick; /* messages that need no check but their length; see rk_send() */
    uint32_t mark;  /* of every message */
    uint32_t flags;
    bool is_streaming;
    int64_t max_age_ns;
    struct rk_spreader spreader;
    uint64_t ordinal;
    rk_journal *journal; /* or NULL; with one it never takes the quick path */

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

/* With the engines held: a sender of the runtime's own, outside the graph's rules. */
int rk_sender_open_internal(rk_actor *actor, bool is_timer, rk_sender **sender);

/* With the lock: sends the end of the stream, and frees the handle. */
void rk_sender_end(rk_sender *sender);

/* Any thread may call these two. */
void rk_sender_refuse(rk_sender *sender);
void rk_sender_resample(rk_sender *sender);

/* Fails after a fork or a stop and during a reservation, and takes the sender off its quick path.
 */
int rk_sender_check(rk_sender *sender);

/* Waits until each shard has consumed what `needed_consumed` says. */
int rk_sender_wait(rk_sender *sender, struct rk_wait *wait);

/* Waits for a free slot in one shard's ring, or in all with RK_EVERY_SHARD. */
enum { RK_EVERY_SHARD = RK_MAX_SHARDS };
int rk_sender_wait_for_room(rk_sender *sender, uint32_t shard, struct rk_wait *wait);

#endif
