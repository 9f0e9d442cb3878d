/* A client with stray writes: between its calls it writes over its own rings. */
#include <signal.h>
#include <unistd.h>

#include "client.h"
#include "processes/regions.h"

enum { HEAD_WORDS = 64, RECENT_WORDS = 128, BRIEFLY = 100 * MICROSECOND };

struct fuzzer {
    struct script *script;
    uint64_t random;
    bool ticks;
    rk_sender *sender;
    rk_receiver *receiver;
    struct region regions[MOST_REGIONS];
    size_t region_count;
};

/* It knows no layout but this: positions and notifiers lie at the two ends of a region, and the
 * envelopes in the pages after the first. Words that are in use are mostly not 0. */
static size_t choose_place(uint64_t *random, struct region region)
{
    const size_t page = (size_t)getpagesize() / sizeof *region.words;
    switch (random_below(random, 6)) {
    case 0:
    case 1:
        return random_below(random, HEAD_WORDS);
    case 2:
        return page - 1 - random_below(random, HEAD_WORDS / 4);
    case 3:
        return (page + random_below(random, RECENT_WORDS)) % region.count;
    case 4:
        return (page + random_below(random, region.count / 4)) % region.count;
    default:
        return random_below(random, region.count);
    }
}

static uint64_t spoil(uint64_t *random, uint64_t word)
{
    switch (random_below(random, 6)) {
    case 0:
        return next_random(random);
    case 1:
        return word ^ UINT64_C(1) << random_below(random, 64);
    case 2:
        return word ^ random_below(random, 256) << 8 * random_below(random, 8);
    case 3:
        return 0;
    case 4:
        return word + random_below(random, 9) - 4;
    default:
        return word + random_below(random, 257) - 128;
    }
}

static void scribble(struct fuzzer *fuzzer)
{
    uint64_t *random = &fuzzer->random;
    const struct region region = fuzzer->regions[random_below(random, fuzzer->region_count)];
    volatile uint64_t *words = region.words;
    CHECK(region.count >= 4);
    size_t at = choose_place(random, region);
    for (uint64_t tries = 8 * random_below(random, 3); tries && !words[at]; tries--)
        at = choose_place(random, region);
    const uint64_t word = spoil(random, words[at]);
    const size_t end = at + (random_below(random, 24) ? 1 : 1 + random_below(random, 256));
    for (; at < end && at < region.count; at++)
        words[at] = word;
}

static int send_something(struct fuzzer *fuzzer)
{
    struct script *script = fuzzer->script;
    const entry message = make_entry(script->writer, script->sent);
    const rk_send_opts opts = {
        .size = sizeof opts, .key = script->writer, .tag = 1, .time = 1, .max_age_ns = PATIENCE
    };
    if (fuzzer->ticks && !random_below(&fuzzer->random, 16))
        return rk_send_tick(fuzzer->sender, 1, BRIEFLY);
    if (!random_below(&fuzzer->random, 4))
        return rk_send_with(fuzzer->sender, &opts, &message, sizeof message, BRIEFLY);
    const uint64_t most = random_below(&fuzzer->random, 2) ? 1 : 6;
    return send_some(script, fuzzer->sender, most, BRIEFLY);
}

/* Its own replies may be anything by now, but none may be the steady client's. */
static int read_replies(const struct fuzzer *fuzzer)
{
    entry got;
    int status = 0;
    for (int left = 8; left && (!status || status == -ENOMSG); left--) {
        status = rk_recv(fuzzer->receiver, &got, sizeof got, NULL, left == 8 ? BRIEFLY : 0);
        CHECK(status || got.writer != STEADY_WRITER);
    }
    return status;
}

static void make_calls(struct fuzzer *fuzzer)
{
    const int sent = send_something(fuzzer), read = fuzzer->receiver ? read_replies(fuzzer) : 0;
    CHECK(!sent || sent == -ETIMEDOUT || sent == -ENOBUFS || sent == -EPROTO);
    CHECK(!read || read == -ETIMEDOUT || read == -EAGAIN || read == -ENOMSG || read == -EPROTO);
}

void fuzz_rings(struct script *script)
{
    struct fuzzer fuzzer = { script, script->seed };
    const uint64_t capacity = random_below(&fuzzer.random, 2) ? 7 : 31;
    const uint64_t period = UINT64_C(1) << random_below(&fuzzer.random, 3);
    fuzzer.ticks = !random_below(&fuzzer.random, 4);
    fuzzer.sender = attach_sender(
        script, capacity, random_below(&fuzzer.random, 4) & (RK_DROP_WHEN_FULL | RK_COMPLETIONS));
    if (random_below(&fuzzer.random, 3))
        fuzzer.receiver = attach_receiver(script, capacity, fuzzer.sender);
    CHECK((fuzzer.region_count = find_regions(fuzzer.regions)));
    for (uint64_t call = 0; call < script->limit; call++) {
        if (!random_below(&fuzzer.random, period))
            scribble(&fuzzer);
        make_calls(&fuzzer);
    }
    if (random_below(&fuzzer.random, 2))
        raise(SIGKILL);
    (void)rk_sender_close(fuzzer.sender); /* it fails if the sender was cut off */
    CHECK(!rk_receiver_close(fuzzer.receiver));
}
