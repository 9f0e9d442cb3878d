#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/fail.h"
#include "harness/rig.h"
#include "harness/usage.h"

enum { MANY, FEW };
enum { MEMORY, RATE };
enum { MILLION = 1000000, QUICK_DIVISOR = 200, KEYS_A_BURST = 256 };

/* The stream passes over the keys twice. A message's value is its number, so the second pass shows
 * whether each key kept a state of its own. */
struct stream {
    struct ends ends;
    uint64_t keys;
};

/* An odd multiplier scatters the keys and keeps them distinct. */
static uint64_t key_of(const struct stream *stream, uint64_t number)
{
    return (number < stream->keys ? number : number - stream->keys) * UINT64_C(0xd1342543de82ef95);
}

static uint64_t sum_after(const struct stream *stream, uint64_t number)
{
    return number < stream->keys ? number : number + (number - stream->keys);
}

static void send_values(void *context, uint64_t first, size_t count)
{
    const struct stream *stream = context;
    for (size_t lent; count; count -= lent, first += lent) {
        uint64_t keys[KEYS_A_BURST];
        void *room;
        check_rk(rk_reserve(stream->ends.sender, count, &room, &lent, RK_FOREVER));
        for (size_t at = 0; at < lent; at++) {
            keys[at] = key_of(stream, first + at);
            ((uint64_t *)room)[at] = first + at;
        }
        check_rk(rk_commit(stream->ends.sender, lent, keys, NULL));
    }
}

static void receive_sums(void *context, uint64_t first, size_t count)
{
    const struct stream *stream = context;
    for (rk_burst burst; count; count -= burst.count, first += burst.count) {
        check_rk(rk_peek(stream->ends.receiver, count, &burst, RK_FOREVER));
        for (size_t at = 0; at < burst.count; at++)
            if (burst.envelopes[at].key != key_of(stream, first + at) ||
                ((const uint64_t *)burst.messages)[at] != sum_after(stream, first + at))
                fail_reply(first + at);
        check_rk(rk_release(stream->ends.receiver, burst.count));
    }
}

static void play(int keys, double *figures)
{
    struct stream stream = { .keys = (uint64_t)(settings.quick ? keys / QUICK_DIVISOR : keys) };
    struct flow flow = { send_values, receive_sums, &stream, KEYS_A_BURST, WINDOW };
    struct rig rig = open_rig(&bench_actors, 1);
    double before = resident_mib();
    rig.capacity = SLOTS - 1;
    stream.ends =
        add_actor(&rig, "sum", &(rk_actor_opts){ sizeof(rk_actor_opts), .keys = stream.keys });
    start_rig(&rig);

    int64_t began = rk_now_ns();
    run_flow(&flow, 2 * stream.keys);
    figures[RATE] = (double)flow.received * 1e3 / (double)(rk_now_ns() - began);
    figures[MEMORY] = resident_mib() - before;
    close_rig(&rig);
}

void keys_case(void)
{
    hold_contest(&(struct contest){
        .name = "keys",
        .title = "a keyed sum, and the rise in resident memory",
        .measures = {
            [MEMORY] = { "memory", "MiB" },
            [RATE] = { "rate", "M/s", .more_is_better = true },
        },
        .contenders = {
            [MANY] = { "ten million keys", play, 10 * MILLION },
            [FEW] = { "one million keys", play, MILLION },
        },
        /* Ten times, give or take a quarter. */
        .targets = { { MANY, MEMORY, PEER(FEW), .least = 7.5, .most = 12.5 } },
    });
}
