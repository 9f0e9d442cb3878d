#include "harness/sums.h"

#include <inttypes.h>
#include <stdlib.h>

#include <rk/rk.h>

#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/rig.h"

enum { UNTIMED = 1 << 18, TIMED = 1 << 20, LENGTH = UNTIMED + TIMED };
enum { QUICK_TIMED = 1 << 14, SIMULATED_TIMED = 1 << 11 };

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

static double time_stream(struct flow flow)
{
    uint64_t timed = settings.simulated ? SIMULATED_TIMED : settings.quick ? QUICK_TIMED : TIMED;
    run_flow(&flow, settings.simulated ? 0 : UNTIMED);
    int64_t began = rk_now_ns();
    run_flow(&flow, timed);
    return (double)timed * 1e3 / (double)(rk_now_ns() - began);
}

double time_sums(step_fn *send, step_fn *receive, void *context)
{
    return time_stream((struct flow){ send, receive, context, SUM_BURST, WINDOW });
}

WIDE_VECTORS static void send_values(void *context, uint64_t first, size_t count)
{
    rk_sender *sender = ((const struct ends *)context)->sender;
    for (size_t lent; count; count -= lent, first += lent) {
        void *room;
        check_rk(rk_reserve(sender, count, &room, &lent, RK_FOREVER));
        for (size_t at = 0, end = lent; at < end; at++)
            ((uint64_t *)room)[at] = first + at;
        check_rk(rk_commit(sender, lent, key_stream() + first, NULL));
    }
}

WIDE_VECTORS static void receive_sums(void *context, uint64_t first, size_t count)
{
    rk_receiver *receiver = ((const struct ends *)context)->receiver;
    uint64_t digest = 0, number = first;
    for (rk_burst burst; count; count -= burst.count) {
        check_rk(rk_peek(receiver, count, &burst, RK_FOREVER));
        for (size_t at = 0; at < burst.count; at++)
            digest = add_to_digest(digest, number++, ((const uint64_t *)burst.messages)[at]);
        check_rk(rk_release(receiver, burst.count));
    }
    check_digest(first, digest);
}

double time_sums_through_rk(struct ends *ends, size_t window)
{
    return time_stream((struct flow){ send_values, receive_sums, ends, SUM_BURST, window });
}
