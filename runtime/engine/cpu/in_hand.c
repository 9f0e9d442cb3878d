#include "engine/cpu/in_hand.h"

/* Nothing orders these reads after the worker's writes, which would cost every batch. Those writes
 * are seconds old; but the handler may return just now, so what was read is used only if the worker
 * holds the same batch afterwards. The graph's lock keeps the ring from being freed. */
__attribute__((no_sanitize("thread"))) bool rk_simd_key_in_hand(const struct rk_shard *shard,
                                                                uint64_t *key)
{
    const volatile struct rk_simd_executor *executor = (struct rk_simd_executor *)shard->executor;
    const volatile rk_envelope *inputs = executor->in_hand;
    const uint32_t count = executor->in_hand_count;
    uint32_t at = 0;
    while (at + 1 < count && executor->results[at] != RK_NO_RESULT_YET)
        at++;
    if (!inputs || executor->in_hand != inputs)
        return false;
    *key = inputs[at].key;
    return executor->in_hand == inputs;
}
