/* A port's first reader gets the outputs that were made before it came. */
#include <rk/snapshot.h>

#include "reports.h"

enum { RING = 1023 };

struct unread {
    rk_runtime *runtime;
    rk_actor *actor;
    rk_sender *sender;
};

static struct unread open_unread(const rk_module *module, const char *type,
                                 const rk_actor_opts *opts)
{
    struct unread unread = { open_runtime(module, NULL) };
    unread.actor = spawn_actor(unread.runtime, type, opts);
    unread.sender = open_sender(unread.actor, NULL);
    return unread;
}

/* "negate" has handled the numbers below `count`, each its own key, with nobody reading. */
static struct unread negate_unread(uint64_t count)
{
    struct unread unread = open_unread(&port_actors, "negate", NULL);
    MUST(rk_start(unread.runtime));
    send_numbers(unread.sender, 0, count, OWN_KEYS);
    MUST(rk_drain(unread.actor, PATIENCE));
    return unread;
}

static void expect_negated(rk_receiver *receiver, uint64_t first, uint64_t end)
{
    for (uint64_t n = first; n < end; n++)
        expect_number(receiver, n, ~n);
}

Test(backlogs, go_to_the_first_reader_alone_and_ahead_of_later_outputs)
{
    struct unread unread = negate_unread(100);
    send_labelled(unread.sender, (rk_send_opts){ .key = 100, .tag = 7, .time = 8 }, 100);
    MUST(rk_drain(unread.actor, PATIENCE));
    rk_receiver *first = open_receiver(unread.actor, NULL),
                *second = open_receiver(unread.actor, NULL);
    send_numbers(unread.sender, 101, 10, OWN_KEYS);
    expect_negated(first, 0, 100);
    const rk_info info = expect_number(first, 100, ~UINT64_C(100));
    cr_assert(info.tag == 7 && info.time == 8);
    expect_negated(first, 101, 111);
    expect_negated(second, 101, 111);
    expect_counts(unread.actor, 111, 0, 0);
    MUST(rk_close(unread.runtime));
}

Test(backlogs, hold_a_rings_worth_and_the_rest_is_counted_and_told)
{
    enum { COUNT = RING + 200 };
    for (uint64_t capacity = 10; capacity < 10000; capacity *= 200) {
        const uint64_t kept = capacity < RING ? capacity : RING;
        struct unread unread = negate_unread(COUNT);
        char words[64];
        rk_receiver *receiver = open_receiver(unread.actor, RECEIVER(.capacity = capacity));
        expect_negated(receiver, 0, kept);
        send_number(unread.sender, COUNT, COUNT);
        expect_negated(receiver, COUNT, COUNT + 1);
        snprintf(words, sizeof words, "%d outputs came too early", (int)(COUNT - kept));
        MUST_FAIL(rk_drain(unread.actor, PATIENCE), -ENOMSG, words);
        expect_counts(unread.actor, COUNT + 1, COUNT - kept, 0);
        MUST_EQUAL(actor_stats(unread.actor).dropped_other, COUNT - kept);
        MUST(rk_close(unread.runtime));
    }
}

Test(backlogs, are_no_loss_where_nobody_ever_reads)
{
    struct unread unread = negate_unread(RING + 200);
    expect_counts(unread.actor, RING + 200, 0, 0);
    MUST(rk_close(unread.runtime));
}

Test(backlogs, are_kept_for_each_port)
{
    struct unread unread = open_unread(&port_actors, "split", NULL);
    rk_receiver *squares = open_receiver(unread.actor, NULL);
    MUST(rk_start(unread.runtime));
    for (uint64_t n = 0; n < 40; n++) { /* first singly */
        send_number(unread.sender, n, n);
        if (n < 10 && n % 2 == 0)
            MUST_EQUAL(receive(squares, &(square){ 0 }, sizeof(square)).key, n);
    }
    MUST(rk_drain(unread.actor, PATIENCE));
    rk_receiver *odd = open_receiver(unread.actor, RECEIVER(.port = 1));
    rk_receiver *digits = open_receiver(unread.actor, RECEIVER(.port = 3));
    for (uint64_t n = 0; n < 40; n++) {
        digit last;
        MUST_EQUAL(receive(digits, &last, sizeof last).length, sizeof last);
        MUST_EQUAL(last.value, n % 10);
        if (n % 2)
            expect_number(odd, n, n);
    }
    MUST(rk_close(unread.runtime));
}

Test(backlogs, have_the_outputs_of_hooks_also_once_the_stream_has_ended)
{
    for (size_t type = 0; type < COUNT_OF(window_types); type++) {
        struct unread unread = open_unread(&time_actors, window_types[type], ACTOR(.shards = 3));
        MUST(rk_start(unread.runtime));
        send_numbers(unread.sender, 1, 2, OWN_KEYS);
        MUST(rk_send_tick(unread.sender, 5, PATIENCE));
        MUST(rk_sender_close(unread.sender));
        WAIT_UNTIL(actor_stats(unread.actor).state == RK_ACTOR_ENDED);
        rk_receiver *receiver = open_receiver(unread.actor, NULL);
        EXPECT_REPORTS(receiver, { 1, { BY_TICK, 1, 5 } }, { 2, { BY_TICK, 2, 5 } },
                       { 1, { BY_END, 1, 0 } }, { 2, { BY_END, 2, 0 } });
        expect_end(receiver);
        MUST(rk_close(unread.runtime));
    }
}

Test(backlogs, reach_the_shards_of_an_actor_on_either_back_end)
{
    enum { COUNT = 100 };
    for (unsigned placement = 0; placement < (is_on_device() ? 3 : 1); placement++) {
        const line same = { 1, 0 };
        rk_runtime *runtime = open_runtime(&flow_actors, NULL);
        MUST(rk_start(runtime));
        rk_actor *first = spawn_affine(runtime, 1, 0, ACTOR(.backend = placed(placement, 0)));
        rk_actor *second = spawn_actor(runtime, "affine",
                                       ACTOR(PARAMS(same), .shards = 3, .spread = RK_SPREAD_ORDERED,
                                             .backend = placed(placement, 1)));
        rk_receiver *receiver = open_receiver(second, NULL);
        rk_sender *sender = open_sender(first, NULL);
        send_numbers(sender, 0, COUNT, OWN_KEYS);
        MUST(rk_drain(first, PATIENCE));
        MUST(rk_connect(first, second, NULL));
        send_numbers(sender, COUNT, COUNT, OWN_KEYS);
        for (uint64_t n = 0; n < UINT64_C(2) * COUNT; n++)
            expect_number(receiver, n, n);
        expect_counts(second, UINT64_C(2) * COUNT, 0, 0);
        MUST(rk_close(runtime));
    }
}

Test(backlogs, never_go_to_a_client_with_replies_of_its_own)
{
    struct unread unread = negate_unread(3);
    rk_sender *client = open_sender(unread.actor, NULL);
    rk_receiver *replies = open_receiver(unread.actor, RECEIVER(.replies_to = client));
    send_number(client, 9, 9);
    expect_negated(replies, 9, 10);
    MUST_FAIL(rk_close(unread.runtime), -ENOMSG, "3 outputs came too early");
}

Test(backlogs, outlast_a_move_and_a_restore)
{
    struct unread unread = negate_unread(20);
    rk_snapshot *snapshot;
    MUST(rk_move(unread.actor, RK_BACKEND_SIMD));
    send_numbers(unread.sender, 20, 10, OWN_KEYS);
    MUST(rk_drain(unread.actor, PATIENCE));
    MUST(rk_snapshot_take(unread.runtime, &snapshot));
    MUST(rk_close(unread.runtime));

    unread = open_unread(&port_actors, "negate", NULL);
    MUST(rk_restore(unread.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(unread.runtime));
    send_numbers(unread.sender, 30, 10, OWN_KEYS);
    MUST(rk_drain(unread.actor, PATIENCE));
    expect_negated(open_receiver(unread.actor, NULL), 0, 40);
    MUST(rk_close(unread.runtime));
}
