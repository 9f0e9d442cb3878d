/* One device's latest samples, and the readings that follow from them. */
#ifndef RK_MONITOR_HISTORY_H
#define RK_MONITOR_HISTORY_H

#include "monitor/sample.h"

struct rk_device_history {
    struct rk_device_identity identity;
    uint64_t length, taken;
    struct rk_sample samples[];
};

/* NULL without memory. The caller frees it. */
struct rk_device_history *rk_history_make(const struct rk_device_identity *identity,
                                          uint64_t length);

void rk_history_add(struct rk_device_history *history, const struct rk_sample *sample);

/* -ENODATA: it has no sample of that age. */
int rk_history_read(const struct rk_device_history *history, size_t age,
                    rk_device_reading *reading);

#endif
