/* The GPU is lost while lone messages pass through a fused chain. Its stages' positions have moved
 * as if it had used their rings, which hold nothing, and the workers must replay from there. */
#include <criterion/parameterized.h>

#include "chain.h"

enum { KEYS = 3, MOST_PARCELS = 400 };

struct mishap {
    uint32_t length;
    enum gpusim_fault kind;
    bool follows_checkpoint;
};

/* A fault lasts for the process, so each needs a test of its own. */
ParameterizedTestParameters(fused, a_chain_loses_and_repeats_nothing_with_the_gpu)
{
    static struct mishap mishaps[2 * (LONGEST_CHAIN - 1)];
    for (uint32_t at = 0; at < COUNT_OF(mishaps); at++)
        mishaps[at] = (struct mishap){ 2 + at / 2, at % 3 ? GPUSIM_ECC : GPUSIM_ILLEGAL, at % 2 };
    return cr_make_param_array(struct mishap, mishaps, COUNT_OF(mishaps));
}

static void pass_any_parcel(struct chain *chain, uint64_t *random)
{
    const uint64_t deed = random_below(random, 8);
    pass_alone(chain, random_below(random, KEYS), deed <= CHANGE_KEY ? (enum deed)deed : PASS,
               (uint32_t)random_below(random, chain->opts.length));
}

ParameterizedTest(const struct mishap *mishap, fused,
                  a_chain_loses_and_repeats_nothing_with_the_gpu)
{
    require_simulator();
    uint64_t random = test_seed() << 8 | mishap->length << 1 | mishap->follows_checkpoint;
    struct chain *chain = open_chain(
        (struct chain_opts){ .length = mishap->length,
                             .runtime = UNDISTURBED,
                             .sender_flags = random_below(&random, 2) ? RK_COMPLETIONS : 0 });
    for (int left = 8; left; left--)
        pass_any_parcel(chain, &random);
    if (mishap->follows_checkpoint) { /* which must hold the rows that lone messages have changed */
        MUST(rk_pause(chain->stages[0].actor));
        MUST(rk_resume(chain->stages[0].actor));
        pass_any_parcel(chain, &random);
    }
    expect_fused(chain, 0);

    SIMULATOR(gpusim_arm_fault)
    (mishap->kind, random_below(&random, UINT64_C(4000) * mishap->length));
    while (runtime_stats(chain->runtime).state != RK_DEGRADED) {
        cr_assert_lt(chain->sent, MOST_PARCELS);
        pass_any_parcel(chain, &random);
    }
    for (uint64_t key = 0; key < KEYS; key++)
        pass_alone(chain, key, PASS, 0);
    MUST_EQUAL(simulator_totals().faults, 1);
    MUST_EQUAL(actor_stats(chain->stages[0].actor).backend, RK_BACKEND_SIMD);
    close_chain(chain);
}
