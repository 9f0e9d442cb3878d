/* A tap sees all that a sender sends, before the ring does. A journal is one. */
#ifndef RK_ENDPOINT_TAP_H
#define RK_ENDPOINT_TAP_H

#include "endpoint/handle.h"

struct rk_tap {
    /* Waits until an entry of `length` bytes fits, or gives the tap's failure. */
    int (*wait)(rk_sender *sender, size_t length, struct rk_wait *wait);
    /* How many such entries fit now, if that is fewer than `most`. */
    uint32_t (*room)(struct rk_tap *tap, size_t length, uint32_t most);
    /* There must be room. A tick has its time as the key. `now` is rk_now_ns(). */
    void (*add)(struct rk_tap *tap, enum rk_record_kind kind, const rk_send_opts *labels,
                const void *bytes, size_t length, int64_t now);
    /* The sender is about to be freed. */
    void (*detach)(struct rk_tap *tap);
};

#endif
