/* A snapshot of something else is refused, and changes nothing. */
#include "persist/snapshot/image.h"
#include "snapshot/kit.h"

TestSuite(refusals, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static const struct rig_opts usual = { .actor = { .name = "books", .keys = 8, .shards = 2 },
                                       .unstarted = true };

/* Four keys have state and unread outputs. */
static rk_snapshot *take_usual(void)
{
    struct rig rig = open_rig(&ledger_module, "ledger", &usual);
    rk_snapshot *snapshot;
    MUST(rk_start(rig.runtime));
    for (uint64_t key = 0; key < 4; key++)
        MUST(rk_send(rig.sender, key, &(entry){ 1 }, sizeof(entry), PATIENCE));
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));
    return snapshot;
}

static void must_refuse(struct rig rig, const rk_snapshot *snapshot, int code, const char *words)
{
    MUST_FAIL(rk_restore(rig.runtime, snapshot), code, words);
    MUST(rk_start(rig.runtime));
    rk_actor_stats stats = finish_rig(&rig);
    cr_assert(!stats.keys && !stats.messages_offered && !stats.block.messages_processed);
}

#define MUST_REFUSE_WITH(change, code, words)                                          \
    do {                                                                               \
        struct rig_opts opts = usual;                                                  \
        opts.change;                                                                   \
        must_refuse(open_rig(&ledger_module, "ledger", &opts), snapshot, code, words); \
    } while (0)

Test(refusals, another_graph)
{
    rk_snapshot *snapshot = take_usual();
    MUST_REFUSE_WITH(actor.name = "other", -EINVAL, "no actor 'other'");
    MUST_REFUSE_WITH(actor.keys = 7, -EINVAL, "raise rk_actor_opts.keys");
    MUST_REFUSE_WITH(sender.name = "feed", -EINVAL, "no sender 'feed' on port 0 of actor 'books'");
    MUST_REFUSE_WITH(receiver.name = "tap", -EINVAL, "no receiver 'tap'");
    MUST_REFUSE_WITH(unstarted = false, -EBUSY, "before rk_start()");

    rk_runtime *runtime = open_runtime(&ledger_module, NULL);
    MUST_FAIL(rk_restore(runtime, snapshot), -EINVAL, "has an actor 'books' of type ledger");
    rk_actor *actor = spawn_actor(runtime, "ledger", &usual.actor);
    MUST_FAIL(rk_restore(runtime, snapshot), -EINVAL, "has a receiver 'receiver-1'");
    rk_sender *sender = open_sender(actor, NULL);
    rk_receiver *receiver = open_receiver(actor, &(rk_receiver_opts){ .replies_to = sender });
    MUST_FAIL(rk_restore(runtime, snapshot), -EINVAL, "replies_to");
    MUST(rk_receiver_close(receiver));
    open_receiver(actor, &(rk_receiver_opts){ .name = "receiver-1" });
    MUST(rk_restore(runtime, snapshot));
    MUST_EQUAL(actor_stats(actor).keys, 4);
    MUST_FAIL(rk_restore(runtime, snapshot), -EBUSY, "once");
    MUST(rk_close(runtime));

    struct rig rig = open_rig(&ledger_module, "ledger", &usual);
    MUST(rk_send(rig.sender, 0, NULL, 0, 0));
    MUST_FAIL(rk_restore(rig.runtime, snapshot), -EBUSY, "was sent something");
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "unhandled");
    rk_snapshot_free(snapshot);
}

Test(refusals, a_connection_too_few_or_too_many)
{
    rk_snapshot *snapshots[2];
    rk_runtime *runtimes[2];
    for (int joined = 0; joined < 2; joined++) {
        runtimes[joined] = open_runtime(&ledger_module, NULL);
        rk_actor *first = spawn_actor(runtimes[joined], "relay", NULL);
        rk_actor *second = spawn_actor(runtimes[joined], "ledger", NULL);
        MUST(joined ? rk_connect(first, second, NULL) : 0);
        MUST(rk_snapshot_take(runtimes[joined], &snapshots[joined]));
        if (!joined)
            MUST(rk_close(runtimes[joined]));
    }
    MUST_FAIL(rk_restore(runtimes[1], snapshots[0]), -EINVAL, "has no connection from port 0");
    MUST(rk_close(runtimes[1]));
    runtimes[0] = open_runtime(&ledger_module, NULL);
    spawn_actor(runtimes[0], "ledger", NULL);
    spawn_actor(runtimes[0], "relay", NULL);
    MUST_FAIL(rk_restore(runtimes[0], snapshots[1]), -EINVAL, "has a connection from port 0");
    MUST(rk_close(runtimes[0]));
    rk_snapshot_free(snapshots[0]);
    rk_snapshot_free(snapshots[1]);
}

#define MUST_REFUSE_MORE(field, words)                          \
    do {                                                        \
        snapshot->field++;                                      \
        MUST_REFUSE_WITH(unstarted = true, -EPROTOTYPE, words); \
        snapshot->field--;                                      \
    } while (0)

Test(refusals, other_types)
{
    rk_snapshot *snapshot = take_usual();
    must_refuse(open_rig(&ledger_module, "relay", &usual), snapshot, -EPROTOTYPE,
                "type relay here and ledger");
    MUST_REFUSE_MORE(actors->state_version, "version 3 here and 4");
    MUST_REFUSE_MORE(actors->state_size, "8 bytes here and 9");
    MUST_REFUSE_MORE(actors->params_size, "params");
    MUST_REFUSE_MORE(links->stride, "16 bytes here and 17");
    rk_snapshot_free(snapshot);
}

Test(refusals, keys_in_the_wrong_shard)
{
    rk_snapshot *snapshot = take_usual();
    struct rk_saved_shard *shards = snapshot->actors->shards;
    shards[!shards[0].used ? 0 : 1] = shards[!shards[0].used ? 1 : 0];
    MUST_REFUSE_WITH(unstarted = true, -EBADMSG, "wrong shard");
    rk_snapshot_free(snapshot);
}

Test(refusals, a_name_is_one_open_handles_alone)
{
    struct rig rig = open_rig(&ledger_module, "relay", NULL);
    rk_sender_opts sending = { .size = sizeof sending, .name = "sender-1" };
    rk_receiver_opts reading = { .size = sizeof reading, .name = "receiver-1" };
    rk_position position = { .size = sizeof position };
    rk_sender *sender;
    rk_receiver *receiver;
    rk_snapshot *snapshot;
    MUST_FAIL(rk_sender_open(rig.actor, &sending, &sender), -EEXIST, "'sender-1'");
    MUST_FAIL(rk_receiver_open(rig.actor, &reading, &receiver), -EEXIST, "'receiver-1'");
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    sender = open_sender(rig.actor, NULL);
    MUST_FAIL(rk_snapshot_sent(snapshot, sender, &position), -ENOENT, "'sender-2'");
    rk_snapshot_free(snapshot);

    MUST(rk_send(rig.sender, 0, NULL, 0, 0));
    MUST(rk_sender_close(rig.sender));
    MUST(rk_sender_open(rig.actor, &sending, &sender));
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    position = sent_in(snapshot, sender);
    cr_assert(!position.messages && !position.ended);
    rk_snapshot_free(snapshot);
    MUST(rk_close(rig.runtime));
}
