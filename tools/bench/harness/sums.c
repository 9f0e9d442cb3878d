#include "harness/sums.h"

#include <inttypes.h>
#include <stdlib.h>

#include <rk/rk.h>

#include "harness/contest.h"
#include "harness/fail.h"

enum { UNTIMED = 1 << 18, TIMED = 1 << 20, QUICK_TIMED = 1 << 14, LENGTH = UNTIMED + TIMED };

static uint64_t *keys, digests[LENGTH / SUM_BURST];

/* Each key comes once, and then they come at random: any regular order would suit a table that
 * keeps its rows as they came. An odd multiplier scatters the keys and keeps them distinct. */
void make_key_stream(void)
{
    uint64_t *sums = allocate(SUM_KEYS * sizeof *sums);
    keys = allocate((LENGTH + SUM_LOOKAHEAD) * sizeof *keys);
    srand48(1);
    for (uint64_t number = 0; number < LENGTH; number++) {
        uint64_t index = number < SUM_KEYS ? number : (uint64_t)lrand48() % SUM_KEYS;
        uint64_t *digest = &digests[number / SUM_BURST];
        keys[number] = index * UINT64_C(0xd1342543de82ef95);
        *digest = add_to_digest(*digest, number, sums[index] += number);
    }
    free(sums);
}

const uint64_t *key_stream(void)
{
    return keys;
}

void check_digest(uint64_t first, uint64_t digest)
{
    if (digest != digests[first / SUM_BURST])
        fail("one of the %d sums from number %" PRIu64 " on is wrong", SUM_BURST, first);
}

double time_sums(step_fn *send, step_fn *receive, void *context)
{
    struct flow flow = { send, receive, context, SUM_BURST, WINDOW };
    uint64_t timed = settings.quick ? QUICK_TIMED : TIMED;
    run_flow(&flow, UNTIMED);
    int64_t began = rk_now_ns();
    run_flow(&flow, timed);
    return (double)timed * 1e3 / (double)(rk_now_ns() - began);
}
