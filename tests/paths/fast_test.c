/* What real programs do stays on the kernel's fast path. Each test sends its messages first one at
 * a time and then in a crowd, as the kernel has a loop for each. */
#include "chain.h"

enum { LONE = 12, CROWD = 150, ALL = LONE + CROWD, KEYS = 5 };

TestSuite(fast, .init = require_gpu);

/* How many messages go ahead of their replies, from message `n` on. */
static uint64_t ahead_at(uint64_t n)
{
    return n < LONE ? 1 : CROWD;
}

static struct chain *open_keyed_actor(void)
{
    return open_chain((struct chain_opts){ .length = 1, .runtime = UNDISTURBED });
}

Test(fast, new_keys_with_tags_and_times)
{
    struct chain *chain = open_keyed_actor();
    for (uint64_t first = 0; first < ALL; first += ahead_at(first)) {
        for (uint64_t n = first; n < first + ahead_at(first); n++)
            send_parcel(chain, ~(n % 4 == 3 ? n / 2 : n), PASS, 0); /* a few come twice */
        expect_answers(chain);
    }
    expect_all_fast(chain->stages[0].actor, ALL);
    close_chain(chain);
}

Test(fast, a_filter)
{
    struct chain *chain = open_keyed_actor();
    for (uint64_t n = 0; n < ALL; n++)
        (n < LONE ? pass_alone : send_parcel)(chain, n % KEYS, n % 3 ? FILTER : PASS, 0);
    expect_answers(chain);
    expect_all_fast(chain->stages[0].actor, ALL);
    close_chain(chain);
}

static uint64_t outputs_of(uint64_t value)
{
    return value % (MOST_REPEATS + 1);
}

/* The message `value` was sent with the tag ~value. */
static void expect_outputs(rk_receiver *receiver, uint64_t value)
{
    for (uint64_t at = 0; at < outputs_of(value); at++)
        MUST_EQUAL(expect_number(receiver, value % KEYS, 10 * value + at).tag, ~value);
}

static void send_tagged(rk_sender *sender, uint64_t value)
{
    send_labelled(sender, (rk_send_opts){ .key = value % KEYS, .tag = ~value }, value);
}

static void check_receivers(size_t count)
{
    rk_receiver *receivers[3];
    rk_runtime *runtime = open_runtime(&path_actors, UNDISTURBED);
    rk_actor *actor = spawn_actor(runtime, "several", NULL);
    rk_sender *sender = open_sender(actor, NULL);
    for (size_t at = 0; at < count; at++)
        receivers[at] = open_receiver(actor, NULL);
    MUST(rk_start(runtime));
    for (uint64_t first = 0; first < ALL; first += ahead_at(first)) {
        for (uint64_t n = first; n < first + ahead_at(first); n++)
            send_tagged(sender, n);
        for (size_t at = 0; at < count; at++)
            for (uint64_t n = first; n < first + ahead_at(first); n++)
                expect_outputs(receivers[at], n);
    }
    expect_all_fast(actor, ALL);
    MUST(rk_close(runtime));
}

Test(fast, several_outputs)
{
    check_receivers(1);
}

Test(fast, several_receivers)
{
    check_receivers(3);
}

/* Each client has its own sender, and a receiver for that sender's replies. */
static void check_clients(uint64_t clients)
{
    enum { MOST_CLIENTS = 16 };
    rk_sender *senders[MOST_CLIENTS];
    rk_receiver *receivers[MOST_CLIENTS];
    rk_runtime *runtime = open_runtime(&path_actors, UNDISTURBED);
    rk_actor *actor = spawn_actor(runtime, "several", NULL);
    for (uint64_t at = 0; at < clients; at++) {
        senders[at] = open_sender(actor, NULL);
        receivers[at] = open_receiver(actor, RECEIVER(.replies_to = senders[at]));
    }
    MUST(rk_start(runtime));
    for (uint64_t first = 0; first < ALL; first += ahead_at(first)) {
        for (uint64_t n = first; n < first + ahead_at(first); n++)
            send_tagged(senders[n % clients], n);
        for (uint64_t n = first; n < first + ahead_at(first); n++)
            expect_outputs(receivers[n % clients], n);
    }
    expect_all_fast(actor, ALL);
    MUST(rk_close(runtime));
}

Test(fast, several_senders_that_each_get_their_own_replies)
{
    check_clients(3);
}

Test(fast, more_senders_than_one_poll_can_watch)
{
    check_clients(15);
}

/* Shards answer in any order, so only its tag tells whose a reply is. */
Test(fast, many_requests_in_flight_to_shards_are_answered_by_tag)
{
    rk_runtime *runtime = open_runtime(&path_actors, UNDISTURBED);
    rk_actor *actor = spawn_actor(runtime, "several", ACTOR(.shards = 3, .spread = RK_SPREAD_HASH));
    rk_sender *sender = open_sender(actor, SENDER(.flags = RK_COMPLETIONS));
    rk_receiver *receiver = open_receiver(actor, RECEIVER(.replies_to = sender));
    MUST(rk_start(runtime));
    uint64_t outputs[ALL] = { 0 };
    bool is_complete[ALL] = { 0 };
    for (uint64_t first = 0; first < ALL; first += ahead_at(first)) {
        for (uint64_t n = first; n < first + ahead_at(first); n++)
            send_tagged(sender, n);
        for (uint64_t open = ahead_at(first); open;) {
            number got;
            rk_info info = { .size = sizeof info };
            const int status = rk_recv(receiver, &got, sizeof got, &info, PATIENCE);
            const uint64_t n = ~info.tag;
            cr_assert(n < ALL && !is_complete[n], "status %d", status);
            MUST_EQUAL(status, outputs_of(n) ? 0 : -ENOMSG);
            if (!status)
                MUST_EQUAL(got.value, 10 * n + outputs[n]++);
            is_complete[n] = info.flags & RK_COMPLETE;
            MUST_EQUAL(is_complete[n], outputs[n] == outputs_of(n));
            open -= is_complete[n];
        }
    }
    expect_all_fast(actor, ALL);
    MUST(rk_close(runtime));
}

/* The outputs of one key keep their order, and each depends on all before it. */
Test(fast, shards_with_state)
{
    rk_runtime *runtime = open_runtime(&path_actors, UNDISTURBED);
    rk_actor *actor = spawn_actor(runtime, "keyed_stage", ACTOR(.shards = 3));
    rk_sender *sender = open_sender(actor, NULL);
    rk_receiver *receiver = open_receiver(actor, NULL);
    MUST(rk_start(runtime));
    folded states[KEYS] = { 0 };
    for (uint64_t first = 0; first < ALL; first += ahead_at(first)) {
        for (uint64_t n = first; n < first + ahead_at(first); n++)
            MUST(rk_send(sender, n % KEYS, &(parcel){ .hash = n }, sizeof(parcel), PATIENCE));
        for (uint64_t left = ahead_at(first); left; left--) {
            parcel got;
            const uint64_t key = receive(receiver, &got, sizeof got).key;
            cr_assert_lt(key, KEYS);
            const uint64_t state = fold_in(&states[key], key + KEYS * states[key].count);
            MUST_EQUAL(got.hash, (state + key) * FOLD_FACTOR);
        }
    }
    expect_all_fast(actor, ALL);
    MUST(rk_close(runtime));
}
