/* Single stray writes, and what the client that made them sees. */
#include <unistd.h>

#include "endpoint/sender.h"
#include "processes/clients.h"
#include "processes/frames.h"
#include "processes/remote.h"

PROCESS_SUITE(damage);

/* Calls `visit` for each word in the first page of each region. Positions and counts lie there. */
static void visit_heads(const struct region *regions, size_t count, void (*visit)(uint64_t *word))
{
    for (const struct region *region = regions; region < regions + count; region++)
        for (size_t at = 0; at < (size_t)getpagesize() / sizeof *region->words; at++)
            visit(region->words + at);
}

static void garble(uint64_t *word)
{
    *word = UINT64_C(0x5a5a5a5a5a5a5a5a);
}

Test(damage, a_sender_is_cut_off_with_the_receiver_of_its_replies)
{
    const struct host host = open_host();
    struct region regions[MOST_REGIONS];
    rk_sender *sender = attach_sender("ledger", NULL);
    const size_t count = find_regions(regions);
    rk_receiver *replies = attach_receiver("ledger", &(rk_receiver_opts){ .replies_to = sender });
    rk_receiver *audit = attach_receiver("ledger", NULL);
    send_entries(sender, 0, 10);
    expect_entries(replies, 0, 10);
    visit_heads(regions, count, garble);
    MUST_FAIL(try_receive(replies, PATIENCE), -EPROTO, "shares its replies");
    MUST_FAIL(try_entry(sender, WRITER, 10, 0), -EPROTO, "cut this handle off");
    (void)rk_sender_close(sender);
    MUST(rk_receiver_close(replies));

    sender = attach_sender("ledger", NULL);
    send_entries(sender, 10, 20);
    expect_entries(audit, 0, 20);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(audit));
    close_host(host);
}

Test(damage, a_receiver_is_cut_off_and_holds_nobody_back)
{
    const struct host host = open_host();
    struct region regions[MOST_REGIONS];
    rk_receiver *receiver = attach_receiver("ledger", &(rk_receiver_opts){ .capacity = 3 });
    visit_heads(regions, find_regions(regions), garble);
    MUST_FAIL(try_receive(receiver, PATIENCE), -EPROTO, "cannot be");
    rk_sender *sender = attach_sender("ledger", NULL);
    send_entries(sender, 0, 50);
    MUST(rk_sender_drain(sender, PATIENCE));
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

enum { TICKS = 11, ENTRIES = 20 };

static int counts_found;

static void add_ticks(uint64_t *word)
{
    if (*word == TICKS) {
        *word += 5;
        counts_found++;
    }
}

Test(damage, a_plausible_count_of_ticks_does_not_spoil_the_actors_counts)
{
    const struct host host = open_host();
    struct region regions[MOST_REGIONS];
    rk_sender *sender = attach_sender("ledger", NULL);
    for (int tick = 1; tick <= TICKS; tick++)
        MUST(rk_send_tick(sender, tick * SECOND, PATIENCE));
    send_entries(sender, 0, ENTRIES);
    MUST(rk_sender_drain(sender, PATIENCE));
    visit_heads(regions, find_regions(regions), add_ticks);
    cr_assert(counts_found);
    WAIT_UNTIL(published_actor("ledger").messages_offered == ENTRIES - 5);
    MUST(rk_sender_close(sender));
    WAIT_UNTIL(published_actor("ledger").messages_offered == ENTRIES);
    close_host(host);
}

static bool has_offered_after_change(struct host host, uint64_t count)
{
    carry_out(host, QUIESCE); /* which frees the links that are closed */
    return published_actor("ledger").messages_offered == count;
}

/* The other client's damage has the actor's messages counted again, while the stray count stands.
 * The next tick then replaces that count, and leaves no trace of it. */
Test(damage, a_count_of_ticks_that_was_wrong_for_a_while_does_not_spoil_the_actors_counts)
{
    const struct host host = open_host();
    struct region regions[MOST_REGIONS];
    rk_sender *other = attach_sender("ledger", NULL);
    const size_t count = find_regions(regions);
    rk_sender *sender = attach_sender("ledger", NULL);
    for (int tick = 1; tick <= TICKS; tick++)
        MUST(rk_send_tick(sender, tick * SECOND, PATIENCE));
    send_entries(sender, 0, ENTRIES);
    MUST(rk_sender_drain(sender, PATIENCE));
    struct region of_both[MOST_REGIONS];
    visit_heads(of_both, find_regions(of_both), add_ticks);
    WAIT_UNTIL(published_actor("ledger").messages_offered == ENTRIES - 5);
    visit_heads(regions, count, garble);
    WAIT_UNTIL(has_offered_after_change(host, ENTRIES));

    MUST(rk_send_tick(sender, (TICKS + 1) * SECOND, PATIENCE));
    send_entries(sender, ENTRIES, ENTRIES + 1);
    MUST(rk_sender_close(sender));
    WAIT_UNTIL(has_offered_after_change(host, ENTRIES + 1));
    (void)rk_sender_close(other); /* it was cut off */
    close_host(host);
}

static void run_ahead(uint64_t *word)
{
    if (*word == FIRST_POSITION + ENTRIES) {
        *word += 2000;
        counts_found++;
    }
}

Test(damage, an_index_that_is_laps_ahead_repeats_no_message)
{
    const struct host host = open_host();
    struct region regions[MOST_REGIONS];
    rk_sender *sender = attach_sender("ledger", &(rk_sender_opts){ .capacity = ENTRIES });
    const size_t count = find_regions(regions);
    rk_receiver *audit = attach_receiver("ledger", &(rk_receiver_opts){ .capacity = 4000 });
    carry_out(host, PAUSE);
    send_entries(sender, 0, ENTRIES);
    visit_heads(regions, count, run_ahead);
    cr_assert(counts_found);
    carry_out(host, RESUME);
    expect_entries(audit, 0, ENTRIES);
    WAIT_UNTIL(rk_send_tick(sender, 0, 0) == -EPROTO); /* until then the time is refused */
    (void)rk_sender_close(sender);

    sender = attach_sender("ledger", NULL);
    send_entries(sender, ENTRIES, 2 * (uint64_t)ENTRIES);
    expect_entries(audit, ENTRIES, 2 * (uint64_t)ENTRIES);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(audit));
    close_host(host);
}

/* The next tests attach their sender from the runtime's own process, and reach its ring directly.
 */
enum { FAR = 2000000000 };
#define ONE_TAG (UINT64_C(1) << 32)

static void shift_word(const rk_sender *sender, int word, uint64_t by)
{
    __atomic_add_fetch(sender->routes->ring.doorbell + word, by, __ATOMIC_RELAXED);
}

/* Without retention the ring is so small that the kernel takes a whole lap at once. */
Test(damage, an_index_that_is_far_ahead_does_not_keep_the_kernel_from_other_senders)
{
    const struct books books = open_on_gpu(RK_RECOVERY_STOP, 1, 0);
    rk_receiver *audit = open_receiver(books.ledger, NULL);
    rk_sender *other = open_sender(books.ledger, NULL);
    MUST(rk_start(books.runtime));
    rk_sender *sender = attach_sender("ledger", &(rk_sender_opts){ .capacity = ENTRIES });
    MUST(rk_pause(books.ledger));
    send_entries(sender, 0, ENTRIES);
    shift_word(sender, RK_DOORBELL_INDEX, FAR);
    MUST(rk_resume(books.ledger));
    WAIT_UNTIL(damages_told);
    for (uint64_t number = 0; number < ENTRIES; number++)
        MUST(try_entry(other, WRITER + 1, number, PATIENCE));
    MUST(rk_sender_drain(other, PATIENCE));
    for (uint64_t number = 0; number < ENTRIES;) {
        const entry got = receive_entry(audit);
        if (got.writer != WRITER) /* the cut may come before or after those */
            cr_assert(is_entry(&got, WRITER + 1, number++));
    }
    (void)rk_sender_close(sender); /* it was cut off */
    MUST(rk_close(books.runtime));
}

extern const rk_module frame_module;

static void send_frame(rk_sender *sender, uint64_t last_word)
{
    static frame message;
    message.words[FRAME_WORDS - 1] = last_word;
    MUST(rk_send(sender, 0, &message, sizeof message, PATIENCE));
}

static void expect_frame(rk_receiver *receiver, uint64_t last_word)
{
    uint64_t got;
    receive(receiver, &got, sizeof got);
    MUST_EQUAL(got, last_word);
}

/* The team has seen the wrong index, and the blocks that fetch for it then see the right one. */
Test(damage, an_index_that_goes_back_does_not_keep_a_team_waiting_for_a_large_message)
{
    require_both_backends();
    rk_runtime *runtime = open_runtime(
        &frame_module, &(rk_runtime_opts){ .name = RUNTIME, .residency = RK_RESIDENT });
    rk_actor *actor = spawn_actor(runtime, "last_word", NULL);
    rk_receiver *receiver = open_receiver(actor, NULL);
    rk_sender *other = open_sender(actor, NULL), *sender;
    MUST(rk_start(runtime));
    MUST(rk_sender_attach(RUNTIME, "last_word", RK_TYPE(frame), NULL, &sender, PATIENCE));
    for (uint64_t word = 1; word <= 2; word++) {
        send_frame(sender, word);
        expect_frame(receiver, word);
    }
    const struct rk_ring_credits *credits = rk_ring_credits_of(&sender->routes->ring);
    shift_word(sender, RK_DOORBELL_INDEX, FAR);
    WAIT_UNTIL(rk_load_relaxed(&credits->device_found_damage) ||
               rk_send_tick(sender, 0, 0) == -EPROTO); /* the supervisor may be first */
    rk_store_relaxed(sender->routes->ring.doorbell, sender->routes->tail);

    send_frame(other, 3);
    expect_frame(receiver, 3);
    MUST_EQUAL(actor_stats(actor).backend, RK_BACKEND_CUDA);
    (void)rk_sender_close(sender); /* it may have been cut off */
    MUST(rk_close(runtime));
}

/* Only a block with one shard goes on polling that copy, so the runtime has one actor. */
static void tear_last_entry(bool sender_closes)
{
    const struct books books = open_on_gpu(RK_RECOVERY_FAILOVER, 1, 0);
    rk_receiver *audit = open_receiver(books.ledger, NULL);
    MUST(rk_start(books.runtime));
    rk_sender *sender = attach_sender("ledger", NULL);
    send_entries(sender, 0, ENTRIES - 1);
    expect_entries(audit, 0, ENTRIES - 1);
    MUST(rk_pause(books.ledger));
    send_entries(sender, ENTRIES - 1, ENTRIES);
    cr_assert(sender->routes->ring.has_inline_record);
    shift_word(sender, sender_closes ? RK_DOORBELL_KEY : RK_DOORBELL_WORDS, ONE_TAG);
    if (sender_closes)
        MUST(rk_sender_close(sender));
    MUST(rk_resume(books.ledger));
    expect_entries(audit, ENTRIES - 1, ENTRIES);
    MUST_EQUAL(actor_stats(books.ledger).backend, RK_BACKEND_CUDA);
    if (!sender_closes)
        MUST(rk_sender_close(sender));
    MUST(rk_close(books.runtime));
}

Test(damage, a_message_whose_inline_copy_is_torn_comes_from_the_ring)
{
    tear_last_entry(false);
}

Test(damage, a_torn_message_of_a_sender_that_has_gone_comes_from_the_ring)
{
    tear_last_entry(true);
}
