/* The watermarks of a worker with RK_NATS_EVENT_TIME. They depend only on the inputs' times and
 * order, and never on a clock, so a replay sends the same ones after the same inputs. */
#ifndef RK_NATS_WATERMARK_H
#define RK_NATS_WATERMARK_H

#include <rk/nats.h>
#include <stdbool.h>

struct watermark {
    int64_t newest; /* the latest time of any input that the pipeline has */
    int64_t time;   /* 0 before the first watermark */
    bool is_unsent; /* the pipeline has to get it before the next input */
};

static inline bool watermark_is_past(const struct watermark *watermark, int64_t time)
{
    return time < watermark->time;
}

/* For an input that the pipeline has taken. Returns whether the watermark has risen. */
bool watermark_follow(rk_nats *worker, int64_t time);

/* Sends it if it is unsent and the ring has room. */
int watermark_send(rk_nats *worker);

#endif
