/* Moves and the loss of the GPU, with clients attached. */
#include "processes/clients.h"
#include <unistd.h>

PROCESS_SUITE(failover);

static void close_books(struct books books, uint64_t entries)
{
    const rk_actor_stats stats = await_balance(books.ledger);
    MUST_EQUAL(stats.messages_offered, entries);
    MUST_EQUAL(stats.block.messages_processed, entries);
    MUST(rk_close(books.runtime));
    MUST_EQUAL(damages_told, 0);
}

Test(failover, streams_stay_exact_through_moves_both_ways)
{
    const struct books books = open_on_gpu(RK_RECOVERY_FAILOVER, 1, 0);
    MUST(rk_start(books.runtime));
    const struct client early = start_steady_client();
    MUST(rk_move(books.ledger, RK_BACKEND_SIMD));
    const struct client late = start_client(0, STEADY, 0, 0);
    for (int move = 0; move < 6; move++) {
        await_progress(early);
        await_progress(late);
        MUST(rk_move(books.ledger, move % 2 ? RK_BACKEND_SIMD : RK_BACKEND_CUDA));
    }
    await_progress(early);
    close_books(books, stop_steady_client(early) + stop_steady_client(late));
}

Test(failover, streams_stay_exact_over_two_gpus_and_the_loss_of_one)
{
    MUST(setenv("GPUSIM_DEVICES", "2", 1));
    const struct books books = open_on_gpu(RK_RECOVERY_FAILOVER, 2, 0);
    MUST(rk_start(books.runtime));
    const struct client early = start_steady_client();
    MUST(rk_move_to(books.ledger, "cuda:1"));
    const struct client late = start_client(0, STEADY, 0, 0);
    await_progress(late);
    MUST(rk_move_to(books.ledger, "cuda:0,cuda:1"));
    await_progress(early);
    SIMULATOR(gpusim_arm_fault_on)(1, GPUSIM_ECC, 0);
    WAIT_UNTIL(!strcmp(actor_stats(books.ledger).device, "cuda:0,simd"));
    await_progress(early);
    await_progress(late);
    close_books(books, stop_steady_client(early) + stop_steady_client(late));
}

static void stream_through_a_loss(uint32_t shards)
{
    const struct books books = open_on_gpu(RK_RECOVERY_FAILOVER, shards, 0);
    uint64_t random = test_seed();
    MUST(rk_start(books.runtime));
    const struct client one = start_steady_client(), other = start_client(0, STEADY, 0, 0);
    await_progress(other);
    lose_gpu(books, 1 + random_below(&random, 20000));
    const struct client late = start_client(1, STEADY, 1, 0);
    for (int round = 0; round < 10; round++) { /* so that the rings come round */
        await_progress(one);
        await_progress(other);
        await_progress(late);
    }
    close_books(books,
                stop_steady_client(one) + stop_steady_client(other) + stop_steady_client(late));
}

Test(failover, streams_stay_exact_through_the_loss_of_the_gpu)
{
    stream_through_a_loss(1);
}

Test(failover, streams_stay_exact_through_the_loss_of_the_gpu_with_several_shards)
{
    stream_through_a_loss(2);
}

/* The actor's state shows whether the replay had all that the dead client had sent. */
static int note_count(void *counts, uint64_t key, const void *state)
{
    if (key != STEADY_WRITER)
        memcpy((uint64_t *)counts + key % 2, state, sizeof(uint64_t));
    return 0;
}

Test(failover, messages_of_clients_that_died_just_before_the_loss_stand)
{
    const struct books books = open_on_gpu(RK_RECOVERY_FAILOVER, 1, 0);
    rk_receiver *audit = open_receiver(books.ledger, &(rk_receiver_opts){ .capacity = 1 << 18 });
    uint64_t arrived[2] = { 0 }, counts[2] = { 0 };
    MUST(rk_start(books.runtime));
    const struct client steady = start_steady_client();
    const struct client mourned = start_client(0, WRITE, 0, 100);
    const struct client sudden = start_client(1, WRITE, 1, 50000);
    WAIT_UNTIL(mourned.script->is_done && sudden.script->sent);
    kill_child(mourned.pid);
    while (arrived[0] < 100)
        cr_assert(audit_some(audit, arrived, 2, PATIENCE));
    WAIT_UNTIL(deaths_told == 1);
    kill_child(sudden.pid);
    lose_gpu(books, 0);
    await_progress(steady);
    const uint64_t steady_entries = stop_steady_client(steady);
    WAIT_UNTIL(deaths_told == 2);
    MUST(rk_drain(books.ledger, PATIENCE));
    while (audit_some(audit, arrived, 2, 0))
        continue;
    cr_assert_leq(arrived[1] - sudden.script->sent, LONGEST_BURST);
    MUST(rk_export_state(books.ledger, note_count, counts));
    MUST_EQUAL(counts[0], 100);
    MUST_EQUAL(counts[1], arrived[1]);
    close_books(books, steady_entries + arrived[0] + arrived[1]);
}

/* Messages that the GPU was working on may be lost or handled twice. All others come in order. */
Test(failover, a_stream_goes_on_with_fresh_state)
{
    enum { ENTRIES = 2000 };
    const struct books books = open_on_gpu(RK_RECOVERY_FRESH, 1, 0);
    rk_sender *sender;
    rk_receiver *receiver;
    const rk_receiver_opts small = { .size = sizeof small, .capacity = 31 };
    entry got = { 0 };
    int breaks = 0;
    MUST(rk_start(books.runtime));
    MUST(rk_receiver_attach(RUNTIME, "ledger", RK_TYPE(entry), &small, &receiver, PATIENCE));
    MUST(rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), NULL, &sender, PATIENCE));
    MUST_FAIL(rk_send_params(sender, &got.salt, sizeof got.salt, 0), -EOPNOTSUPP, "FRESH");
    MUST(rk_sender_close(sender));
    const struct client writer = start_client(0, WRITE, 0, ENTRIES);
    for (uint64_t number = 0, count = 0; number < ENTRIES; number = got.number + 1) {
        if (number == 100 && !breaks)
            SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 0);
        receive(receiver, &got, sizeof got);
        MUST_EQUAL(is_entry(&got, 0, got.number), true);
        if (got.count != count || got.number != number) {
            MUST_EQUAL(got.count, 0);
            MUST_EQUAL(++breaks, 1);
        }
        count = got.count + 1;
    }
    MUST_EQUAL(breaks, 1);
    MUST(rk_receiver_close(receiver));
    kill_child(writer.pid);
    await_balance(books.ledger);
    const int status = rk_close(books.runtime);
    cr_assert(!status || status == -ENOMSG, "rk_close gave %d: %s", status, rk_last_error());
    MUST_EQUAL(damages_told, 0);
}

Test(failover, a_receiver_that_claims_outputs_not_made_yet_is_cut_off)
{
    const struct books books = open_on_gpu(RK_RECOVERY_FAILOVER, 1, 0);
    struct region regions[MOST_REGIONS];
    rk_receiver *receiver;
    entry got;
    int found = 0;
    MUST(rk_start(books.runtime));
    MUST(rk_receiver_attach(RUNTIME, "ledger", RK_TYPE(entry), NULL, &receiver, PATIENCE));
    const struct client writer = start_client(0, WRITE, 0, 10);
    for (int at = 0; at < 10; at++)
        receive(receiver, &got, sizeof got);
    /* The runtime's own mappings are larger than a receiver's one page. */
    for (size_t count = find_regions(regions); count--;)
        for (size_t at = 0; regions[count].count * 8 == (size_t)getpagesize() && at < 32; at++)
            if (regions[count].words[at] == FIRST_POSITION + 10)
                found += (regions[count].words[at] += 100) != 0;
    MUST_EQUAL(found, 1);
    lose_gpu(books, 0);
    WAIT_UNTIL(damages_told || actor_stats(books.ledger).state == RK_ACTOR_FAILED);
    kill_child(writer.pid);
    MUST_EQUAL(stop_steady_client(start_steady_client()) > 0, true);
    MUST(rk_receiver_close(receiver));
    MUST(rk_close(books.runtime));
}
