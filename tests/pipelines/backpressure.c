/* A reader that falls behind holds back everything upstream, as far as the sender. */
#include "kit.h"

enum { CAPACITY = 3 };

/* Handlers never wait, so a graph holds exactly what its rings do. */
static void fill_up(rk_sender *sender, uint64_t first, uint64_t room)
{
    send_numbers(sender, first, room, 1);
    MUST_FAIL(rk_send(sender, 0, &room, sizeof room, A_WHILE), -ETIMEDOUT, "full");
}

static void check_chain(unsigned placement)
{
    enum { STAGES = 3, HELD = (STAGES + 1) * CAPACITY };
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *stages[STAGES];
    for (int at = 0; at < STAGES; at++) {
        stages[at] = spawn_affine(runtime, 2, 0, ACTOR(.backend = placed(placement, at)));
        if (at)
            MUST(rk_connect(stages[at - 1], stages[at], EDGE(.capacity = CAPACITY)));
    }
    rk_sender *sender = open_sender(stages[0], SENDER(.capacity = CAPACITY));
    rk_receiver *receiver = open_receiver(stages[STAGES - 1], RECEIVER(.capacity = CAPACITY));
    MUST(rk_start(runtime));

    fill_up(sender, 0, HELD);
    expect_number(receiver, 0, 0);
    fill_up(sender, HELD, 1);
    MUST(rk_sender_close(sender));
    for (uint64_t n = 1; n <= HELD; n++)
        expect_number(receiver, 0, 8 * n);
    expect_end(receiver);
    MUST(rk_close(runtime));
}

Test(backpressure, reaches_the_sender_through_a_chain_and_lifts_slot_by_slot)
{
    check_chain(0);
}

Test(backpressure, crosses_between_back_ends)
{
    check_chain(0x2);
    check_chain(0x5);
}

Test(backpressure, comes_from_the_slowest_branch_until_it_is_closed)
{
    enum { HELD = 2 * CAPACITY, MORE = 30 };
    struct rig rig =
        open_rig(&flow_actors, "fold", &(struct rig_opts){ .sender.capacity = CAPACITY });
    rk_receiver *laggard = open_receiver(rig.actor, RECEIVER(.capacity = CAPACITY));
    folded state = { 0 };
    fill_up(rig.sender, 0, HELD);
    for (uint64_t n = 0; n < CAPACITY; n++)
        expect_number(rig.receiver, 0, fold_in(&state, n));
    expect_silence(rig.receiver);

    MUST(rk_receiver_close(laggard));
    send_numbers(rig.sender, HELD, MORE, 1);
    for (uint64_t n = CAPACITY; n < HELD + MORE; n++)
        expect_number(rig.receiver, 0, fold_in(&state, n));
    finish_rig(&rig);
}

Test(backpressure, makes_a_dropping_sender_drop_at_the_head_of_the_chain)
{
    enum { DROPS = 5 };
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *first = spawn_affine(runtime, 1, 0, NULL), *last = spawn_affine(runtime, 1, 0, NULL);
    MUST(rk_connect(first, last, EDGE(.capacity = CAPACITY)));
    rk_sender *sender =
        open_sender(first, SENDER(.capacity = CAPACITY, .flags = RK_DROP_WHEN_FULL));
    rk_receiver *receiver = open_receiver(last, NULL);
    MUST(rk_pause(last));
    MUST(rk_start(runtime));
    send_numbers(sender, 0, CAPACITY, 1);
    MUST(rk_drain(first, PATIENCE));
    send_numbers(sender, CAPACITY, CAPACITY, 1);
    for (uint64_t n = 0; n < DROPS; n++)
        MUST_EQUAL(rk_send(sender, 0, &n, sizeof n, PATIENCE), -ENOBUFS);

    MUST(rk_resume(last));
    MUST(rk_sender_close(sender));
    for (uint64_t n = 0; n < 2 * CAPACITY; n++)
        expect_number(receiver, 0, n);
    expect_end(receiver);
    expect_counts(first, 2 * CAPACITY, DROPS, 0);
    expect_counts(last, 2 * CAPACITY, 0, 0);
    MUST(rk_close(runtime));
}

Test(backpressure, does_not_come_from_outputs_that_nothing_reads)
{
    enum { COUNT = 40 };
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *first = spawn_affine(runtime, 1, 0, NULL), *last = spawn_affine(runtime, 1, 0, NULL);
    MUST(rk_connect(first, last, EDGE(.capacity = CAPACITY)));
    rk_sender *sender = open_sender(first, SENDER(.capacity = CAPACITY));
    MUST(rk_start(runtime));
    send_numbers(sender, 0, COUNT, 1);
    expect_counts(last, COUNT, 0, 0);
    MUST(rk_close(runtime));
}
