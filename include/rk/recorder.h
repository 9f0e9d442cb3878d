/* A histogram like the runtime's own, for latencies that only the program can measure: from the
 * moment that a message was due, for one. A recorder belongs to one thread at a time. */
#ifndef RK_RECORDER_H
#define RK_RECORDER_H

#include "stats.h"

typedef struct rk_recorder rk_recorder;

RK_API int rk_recorder_open(rk_recorder **recorder);

/* Allocates nothing. Percentiles stop at about 18 minutes; the maximum is exact. */
RK_API void rk_recorder_record(rk_recorder *recorder, uint64_t latency_ns, uint64_t times);

/* Adds the samples of `other`. */
RK_API void rk_recorder_add(rk_recorder *recorder, const rk_recorder *other);

RK_API rk_latency rk_recorder_read(const rk_recorder *recorder);

/* Accepts NULL. */
RK_API void rk_recorder_close(rk_recorder *recorder);

#endif
