#include "snapshot/mixer.h"
#include "support/payload.h"

void mixed_add(struct mixed *mixed, uint32_t stage, entry output)
{
    uint64_t *sum = &mixed->sums[stage][output.extra % MIXER_KEYS];
    *sum ^= output.value;
    *sum = next_random(sum);
    mixed->counts[stage]++;
}

/* Passes an output of `stage` down the chain. */
static void emit(struct reference *reference, uint32_t stage, uint64_t key, uint64_t value)
{
    for (;;) {
        key = NEXT_KEY(key);
        mixed_add(&reference->mixed, stage, (entry){ value, key });
        if (++stage == MIXERS)
            return;
        const bool is_filtered = IS_FILTERED(value);
        value = reference->states[stage][key] = MIXED(reference->states[stage][key], value, 0);
        reference->has_key[stage][key] = true;
        if (is_filtered)
            return;
    }
}

void reference_send(struct reference *reference, uint64_t key, uint64_t value)
{
    uint64_t *state = &reference->states[0][key];
    *state = MIXED(*state, value, reference->factor);
    reference->has_key[0][key] = true;
    if (!IS_FILTERED(value))
        emit(reference, 0, key, *state);
}

void reference_tick(struct reference *reference, int64_t time)
{
    for (uint64_t key = 0; key < MIXER_KEYS; key++)
        reference->states[0][key] += reference->has_key[0][key] ? (uint64_t)time : 0;
}

void reference_end(struct reference *reference)
{
    for (uint32_t stage = 0; stage < MIXERS; stage++)
        for (uint64_t key = 0; key < MIXER_KEYS; key++)
            if (reference->has_key[stage][key])
                emit(reference, stage, key, reference->states[stage][key]);
}

int mixer_chain(rk_runtime *runtime, uint64_t shape, uint64_t capacity, rk_actor *actors[MIXERS])
{
    int status = 0;
    for (uint32_t stage = 0; !status && stage < MIXERS; stage++, shape >>= 8) {
        /* A timer that never ticks lets watermarks pass through the later stages unheeded. */
        const rk_actor_opts *opts =
            RK_OPTS(rk_actor_opts, .shards = 1 + shape % 4, .tick_ns = stage ? RK_FOREVER / 2 : 0,
                    .spread = shape & 4 ? RK_SPREAD_MODULO : RK_SPREAD_HASH,
                    .backend = (shape & 24) == 24 ? RK_BACKEND_SIMD : RK_BACKEND_AUTO);
        status = rk_spawn(runtime, "mixer", opts, &actors[stage]);
        if (!status && stage)
            status = rk_connect(actors[stage - 1], actors[stage],
                                RK_OPTS(rk_connect_opts, .capacity = capacity));
    }
    return status;
}
