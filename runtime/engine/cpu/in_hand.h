/* Which message a handler that does not return was given. A store for each message would keep the
 * module's loop from being vectorised. So the worker notes only the batch, and marks its results as
 * missing: the loop writes them in order, and the first that is still missing is the one. */
#ifndef RK_ENGINE_CPU_IN_HAND_H
#define RK_ENGINE_CPU_IN_HAND_H

#include "engine/cpu/simd.h"

#define RK_NO_RESULT_YET ((int32_t)0x80808080)

/* `inputs` is NULL for a hook that has no key. */
static inline void rk_simd_take_in_hand(struct rk_simd_executor *executor,
                                        const rk_envelope *inputs, uint32_t count)
{
    if (count > 1)
        memset(executor->results, RK_NO_RESULT_YET & 0xff, count * sizeof *executor->results);
    executor->in_hand_count = count;
    executor->in_hand = inputs;
}

static inline void rk_simd_put_down(struct rk_simd_executor *executor)
{
    executor->in_hand = NULL;
}

bool rk_simd_key_in_hand(const struct rk_shard *shard, uint64_t *key);

#endif
