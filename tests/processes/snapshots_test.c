/* Snapshots of a runtime that has clients. */
#include "processes/clients.h"

PROCESS_SUITE(snapshots);

static rk_receiver *open_audit(struct books books)
{
    return open_receiver(books.ledger, &(rk_receiver_opts){ .name = "audit", .capacity = 7 });
}

static void audit_until(rk_receiver *audit, uint64_t arrived[3], uint64_t total)
{
    while (arrived[0] + arrived[1] + arrived[2] < total)
        cr_assert(audit_some(audit, arrived, 3, PATIENCE));
}

/* The small receiver holds the actor back, so most of the messages are in the clients' rings. */
static rk_snapshot *take_with_messages_queued(uint32_t shards)
{
    const struct books books = open_books(NULL, &(rk_actor_opts){ .shards = shards });
    rk_snapshot *snapshot;
    (void)open_audit(books);
    MUST(rk_start(books.runtime));
    const struct client live = start_client(0, WRITE, 0, 50), dead = start_client(1, WRITE, 1, 40);
    WAIT_UNTIL(live.script->is_done && dead.script->is_done);
    kill_child(dead.pid);
    WAIT_UNTIL(deaths_told == 1);
    MUST(rk_snapshot_take(books.runtime, &snapshot));
    kill_child(live.pid);
    MUST(rk_close(books.runtime));
    return snapshot;
}

static void restore_queued_messages(uint32_t shards)
{
    rk_snapshot *snapshot = take_with_messages_queued(shards);
    const struct books books = open_books(NULL, &(rk_actor_opts){ .shards = shards });
    rk_receiver *audit = open_audit(books);
    uint64_t arrived[3] = { 0 };
    MUST(rk_restore(books.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(books.runtime));
    audit_until(audit, arrived, 90);
    MUST_EQUAL(arrived[0], 50);

    /* The stream has not ended, so a new client can feed it. */
    const struct client late = start_client(0, WRITE, 2, 10);
    audit_until(audit, arrived, 100);
    MUST_EQUAL(arrived[2], 10);
    kill_child(late.pid);
    await_balance(books.ledger);
    MUST(rk_close(books.runtime));
}

Test(snapshots, queued_messages_of_clients_are_restored)
{
    restore_queued_messages(1);
}

Test(snapshots, queued_messages_of_clients_are_restored_to_several_shards)
{
    restore_queued_messages(2);
}

/* Makes the message of writer 2 with that number far too long. */
static void damage_envelope(uint64_t number)
{
    struct region regions[MOST_REGIONS];
    for (size_t count = find_regions(regions); count--;) {
        rk_envelope *envelopes = (rk_envelope *)regions[count].words;
        for (size_t at = 0; at + number < regions[count].count / 2; at++)
            if (envelopes[at].key == 2 && envelopes[at].length == sizeof(entry)) {
                envelopes[at + number].length = UINT32_MAX;
                return;
            }
    }
    cr_assert_fail("no ring has the messages");
}

/* No shard of a paused actor finds the damage, so nothing cuts the client off. */
Test(snapshots, they_have_the_messages_ahead_of_damage)
{
    struct books books = open_books(NULL, NULL);
    uint64_t arrived[3] = { 0 };
    rk_snapshot *snapshot;
    rk_sender *sender;
    (void)open_audit(books);
    MUST(rk_start(books.runtime));
    MUST(rk_pause(books.ledger));
    MUST(rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), NULL, &sender, PATIENCE));
    for (uint64_t number = 0; number < 10; number++)
        MUST(try_entry(sender, 2, number, PATIENCE));
    damage_envelope(6);
    MUST(rk_snapshot_take(books.runtime, &snapshot));
    MUST(rk_sender_close(sender));
    MUST(rk_resume(books.ledger));
    MUST(rk_close(books.runtime));

    books = open_books(NULL, NULL);
    rk_receiver *audit = open_audit(books);
    MUST(rk_restore(books.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(books.runtime));
    MUST(rk_resume(books.ledger));
    audit_until(audit, arrived, 6);
    MUST_EQUAL(await_balance(books.ledger).block.messages_processed, 6);
    MUST(rk_close(books.runtime));
}

Test(snapshots, taking_them_leaves_a_steady_stream_exact)
{
    const struct books books = open_books(NULL, NULL);
    MUST(rk_start(books.runtime));
    const struct client steady = start_steady_client();
    for (int left = 5; left; left--) {
        rk_snapshot *snapshot;
        MUST(rk_snapshot_take(books.runtime, &snapshot));
        rk_snapshot_free(snapshot);
        await_progress(steady);
    }
    stop_steady_client(steady);
    MUST(rk_close(books.runtime));
}

Test(snapshots, a_stream_that_only_a_client_kept_open_ends_after_the_restore)
{
    struct books books = open_books(NULL, NULL);
    rk_snapshot *snapshot;
    MUST(rk_start(books.runtime));
    rk_sender *own = open_sender(books.ledger, NULL);
    const struct client client = start_steady_client();
    MUST(rk_sender_close(own));
    MUST(rk_drain(books.ledger, PATIENCE));
    MUST(rk_snapshot_take(books.runtime, &snapshot));
    stop_steady_client(client);
    MUST(rk_close(books.runtime));

    books = open_books(NULL, NULL);
    MUST(rk_restore(books.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(books.runtime));
    WAIT_UNTIL(actor_stats(books.ledger).state == RK_ACTOR_ENDED);
    MUST(rk_close(books.runtime));
}
