/* What a receiver's thread notes for others to read. */
#ifndef RK_ENDPOINT_RECEPTION_H
#define RK_ENDPOINT_RECEPTION_H

#include "base/histogram.h"
#include "endpoint/returned.h"

/* What was last read of one writer's span slots. */
struct rk_span_reader {
    uint32_t checksums[RK_SPAN_SLOTS];
    uint64_t progress, ordinal;
    bool was_moving;
};

struct rk_reception {
    struct rk_returned returned;
    struct rk_histogram latency;

    /* The arrivals of traced messages. */
    struct rk_span_writer span_writer;
    struct rk_span_slots spans;
    struct rk_span_reader span_reader; /* the supervisor's */
};

#endif
