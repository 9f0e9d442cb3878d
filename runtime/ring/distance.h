/* Keeping a consumer away from the cache lines that its producer is writing.
 *
 * Each look at the end of a ring takes those lines from the producer, which then stalls. So a
 * worker that has caught up with a dense stream leaves the ring alone for a moment. It rests only
 * while the sending thread goes on without waiting: one that waits may want the answers. */
#ifndef RK_RING_DISTANCE_H
#define RK_RING_DISTANCE_H

#include "base/clock.h"
#include "device/input.h"

/* A stream is dense once this many messages have come with gaps this short on average. */
enum { RK_DENSE_MESSAGES = 256, RK_DENSE_GAP_NS = 100, RK_REST_NS = 2000 };

/* How often this thread has waited in a call; NULL until it has sent quickly. The count lasts as
 * long as the process, and threads may have to share one. It is a hint, and every access relaxed.
 */
extern _Thread_local uint32_t *rk_thread_waits __attribute__((tls_model("initial-exec")));

static inline void rk_count_wait(void)
{
    uint32_t *waits = rk_thread_waits;
    if (waits)
        rk_store_relaxed(waits, rk_load_relaxed(waits) + 1);
}

/* Points `*shown` at this thread's count. */
void rk_show_waits(const uint32_t **shown);

/* What a shard knows of the input that last gave it several messages at once. */
struct rk_distance {
    const struct rk_input *resting; /* or NULL */
    const struct rk_input *input;
    uint64_t position, noted_at; /* when it last caught up; times are in cycles */
    uint64_t cycle_scale;
    const uint32_t *waits;
    uint32_t waits_seen;
    uint32_t streak; /* of dense messages */
};

/* After a batch of several messages that left none waiting. It may begin a rest. */
void rk_distance_note(struct rk_distance *distance, const struct rk_input *input, uint64_t now,
                      uint64_t cycle_scale);

static inline void rk_distance_end_rest(struct rk_distance *distance)
{
    distance->resting = NULL;
}

/* Whether to leave this input alone. */
static inline bool rk_distance_rests(struct rk_distance *distance, const struct rk_input *input)
{
    if (RK_LIKELY(distance->resting != input))
        return false;
    const uint64_t now = rk_cycles();
    if (rk_load_relaxed(distance->waits) == distance->waits_seen && now >= distance->noted_at &&
        rk_cycles_to_ns(distance->noted_at, now, distance->cycle_scale) < RK_REST_NS)
        return true;
    rk_distance_end_rest(distance);
    return false;
}

#endif
