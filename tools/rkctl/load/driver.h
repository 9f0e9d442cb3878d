/* Sends one actor its job again and again, and checks and times the replies. A driver belongs to
 * one thread at a time. Calls return 0 or a negative errno, and rk_last_error() then says why. */
#ifndef RKCTL_LOAD_DRIVER_H
#define RKCTL_LOAD_DRIVER_H

#include <rk/rk.h>
#include <stdatomic.h>

#include "schedule.h"

enum { DRIVER_CHECKED_REPLIES = 4, DRIVER_MOST_DEPTH = 256 };

struct tally {
    uint64_t messages;   /* answered rightly */
    uint64_t wrong;      /* answered otherwise */
    uint64_t unanswered; /* due, and without a reply when the run ended */
    int64_t elapsed_ns;
    rk_recorder *latency; /* from due to reply; for the unanswered, to the end of the run */
};

/* The due times of the messages that a shard has yet to answer, which it does in order. */
struct awaited {
    uint64_t sent, answered;
    int64_t due_ns[DRIVER_MOST_DEPTH];
};

struct driver {
    rk_workload_job job;
    uint32_t shards;
    atomic_uint *stop; /* anything but 0 ends a call early */

    rk_workload_reply right; /* set by driver_warm_up(), as is the next */
    uint64_t checksum;
    double capacity; /* right replies a second; set by driver_measure() */

    /* While driver_pace() runs, any thread may read these. They are relaxed, and only shown. */
    _Atomic double shown_rate;
    atomic_uint_fast64_t shown_p99_ns;

    rk_sender *sender;
    rk_receiver *receiver;
    uint32_t depth; /* the most messages that a shard is given at once */
    uint32_t next_shard;
    struct awaited awaited[RK_MAX_SHARDS];
};

/* Set the first three fields beforehand. Key N must lead to shard N. rk_close() frees the rest. */
int driver_attach(struct driver *driver, rk_actor *actor);

/* Has every shard answer, takes the first reply as the right one, and sums up the first
 * DRIVER_CHECKED_REPLIES. -EBADMSG: they differ. -ECANCELED: it was stopped. */
int driver_warm_up(struct driver *driver);

/* Keeps every shard busy for at least that long. Errors are as above. */
int driver_measure(struct driver *driver, int64_t duration_ns);

/* Sends on the level's schedule for that long, which may be RK_FOREVER, and adds to the tally. */
int driver_pace(struct driver *driver, enum load_level level, int64_t duration_ns,
                struct tally *tally);

/* Adds a word to a checksum, which starts as 0. */
uint64_t checksum_add(uint64_t checksum, uint64_t word);

#endif
