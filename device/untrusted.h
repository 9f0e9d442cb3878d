/* An input whose producer is another process, which may write anything into its ring at any time.
 *
 * A consumer copies each envelope once, checks the copy, and uses only that. A record that fails
 * the check goes to no handler. The consumer then reports the damage, and the host takes the input
 * away. Payloads and extras are not checked, as a sender may choose any. */
#ifndef RK_DEVICE_UNTRUSTED_H
#define RK_DEVICE_UNTRUSTED_H

#include "input.h"

/* The length of a control record from another process. A stray write is unlikely to make
 * this value. */
#define RK_CONTROL_SEAL UINT32_C(0xc5a17e3b)

/* It may send messages, ticks, idle records, and params if it has a mailbox. An end would affect
 * other senders, and so would a message with their origin, as they would get its replies. */
RK_INLINE bool rk_record_is_sound(const struct rk_input *input, rk_envelope record)
{
    const uint32_t mark = record.mark & ~RK_MARK_STAMP;
    const uint32_t origin = (mark & RK_MARK_ORIGIN) >> RK_MARK_ORIGIN_SHIFT;
    if (mark == RK_RECORD_TICK)
        return record.length == RK_CONTROL_SEAL && (int64_t)record.key > 0;
    if (mark == RK_RECORD_IDLE)
        return record.length == RK_CONTROL_SEAL && !record.key;
    if (mark == RK_RECORD_PARAMS)
        return record.length == RK_CONTROL_SEAL && input->mailbox;
    return !(mark & ~(uint32_t)(RK_MARK_EXTRAS | RK_MARK_ANSWER | RK_MARK_ORIGIN)) &&
           record.length <= input->ring.stride && (!origin || origin == input->origin);
}

/* The word after the consumer's position says so. Relaxed: the host only looks whether it is 0. */
RK_INLINE void rk_report_damage(const struct rk_input *input)
{
    rk_store_relaxed(input->ring.consumed + 1, UINT64_C(1));
}

/* The time that handlers get from an extra. A negative one would mark a row of a table as free. */
RK_INLINE int64_t rk_time_from(uint64_t extra)
{
    return (int64_t)(extra & INT64_MAX);
}

#endif
