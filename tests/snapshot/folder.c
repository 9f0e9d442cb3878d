/* A runtime that restores and saves itself. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "snapshot/kit.h"

TestSuite(folder, .init = enter_scratch_folder, .fini = leave_scratch_folder);

#define SAVED "state/" RK_SNAPSHOT_FILE

static struct rig open_ledger(int64_t snapshot_ns)
{
    return open_rig(
        &ledger_module, "ledger",
        &(struct rig_opts){ .runtime = { .snapshot_dir = "state", .snapshot_ns = snapshot_ns },
                            .actor = { .params = &(terms){ 1 }, .params_size = sizeof(terms) } });
}

static uint64_t add_one(const struct rig *rig)
{
    entry got;
    MUST(rk_send(rig->sender, 0, &(entry){ 1 }, sizeof(entry), PATIENCE));
    receive(rig->receiver, &got, sizeof got);
    return got.value;
}

static uint64_t saved_position(const rk_receiver *receiver)
{
    rk_snapshot *snapshot;
    MUST(rk_snapshot_load(SAVED, &snapshot));
    const uint64_t messages = received_in(snapshot, receiver).messages;
    rk_snapshot_free(snapshot);
    return messages;
}

static rk_health health_of(rk_runtime *runtime)
{
    rk_health health = { .size = sizeof health };
    MUST(rk_get_health(runtime, &health));
    return health;
}

Test(folder, carries_state_over_a_close_also_after_an_interrupt_or_a_closed_receiver)
{
    uint64_t expected = 0;
    for (int run = 0; run < 4; run++) {
        struct rig rig = open_ledger(RK_FOREVER);
        MUST_EQUAL(add_one(&rig), expected = 31 * expected + 1);
        if (run == 1)
            rk_interrupt(rig.runtime);
        if (run == 2)
            MUST(rk_receiver_close(rig.receiver));
        MUST(rk_close(rig.runtime));
    }
}

static bool stays_unsaved(void)
{
    cr_assert(!unlink(SAVED));
    sleep_ns(100 * MILLISECOND);
    return access(SAVED, F_OK);
}

Test(folder, syncs_journals_first_and_saves_nothing_while_idle)
{
    struct rig rig = open_ledger(MILLISECOND);
    rk_journal *journal;
    MUST(rk_journal_open(rig.sender, "journal", RK_OPTS(rk_journal_opts, .sync_ns = RK_FOREVER),
                         &journal));
    add_one(&rig);
    WAIT_UNTIL(saved_position(rig.receiver) == 1);
    MUST(rk_journal_sync(journal, 0));
    WAIT_UNTIL(stays_unsaved());
    MUST(rk_journal_close(journal));
    MUST(rk_close(rig.runtime));
    cr_assert(!access(SAVED, F_OK));
}

Test(folder, on_a_full_disk_shows_in_health_and_at_the_close)
{
    struct rig rig = open_ledger(MILLISECOND);
    limit_disk(0);
    add_one(&rig);
    WAIT_UNTIL(!health_of(rig.runtime).ready);
    cr_assert(strstr(health_of(rig.runtime).reason, "is not up to date"));
    rk_event event = { .size = sizeof event };
    do
        MUST(rk_get_event(rig.runtime, event.number, &event));
    while (event.kind != RK_EVENT_SNAPSHOT);
    limit_disk(SIZE_MAX);
    WAIT_UNTIL(health_of(rig.runtime).ready && saved_position(rig.receiver) == 1);
    limit_disk(0);
    MUST_FAIL(rk_close(rig.runtime), -ENOSPC, "is not up to date");
    limit_disk(SIZE_MAX);
}

Test(folder, says_so_once_a_closed_receiver_has_ended_its_snapshots)
{
    struct rig rig = open_ledger(MILLISECOND);
    MUST(rk_receiver_close(rig.receiver));
    MUST(rk_send(rig.sender, 0, &(entry){ 1 }, sizeof(entry), PATIENCE));
    WAIT_UNTIL(strstr(health_of(rig.runtime).reason, "no more snapshots"));
    MUST(rk_close(rig.runtime));
}

Test(folder, refuses_what_the_next_run_could_not_go_on_from)
{
    struct rig rig = open_ledger(0);
    rk_runtime *other;
    rk_actor *actor;
    rk_sender *sender;
    rk_sink *sink;
    rk_snapshot *snapshot;
    MUST_FAIL(rk_open(&ledger_module, RK_OPTS(rk_runtime_opts, .snapshot_dir = "state"), &other),
              -EBUSY, "another runtime is using");
    MUST_FAIL(rk_open(&ledger_module, RK_OPTS(rk_runtime_opts, .snapshot_dir = SAVED), &other),
              -ENOTDIR, "snapshot folder");
    MUST_FAIL(rk_open(&ledger_module, RK_OPTS(rk_runtime_opts, .snapshot_ns = 1), &other), -EINVAL,
              "needs a snapshot_dir");
    MUST_FAIL(rk_spawn(rig.runtime, "relay", NULL, &actor), -EBUSY, "before rk_start()");
    MUST_FAIL(rk_sender_open(rig.actor, NULL, &sender), -EBUSY, "before rk_start()");
    MUST_FAIL(rk_sink_open(rig.actor, "out", NULL, &sink), -EBUSY, "before rk_start()");
    MUST_FAIL(
        rk_sink_open(rig.actor, "out", RK_OPTS(rk_sink_opts, .flags = RK_STREAM_NO_RESUME), &sink),
        -EINVAL, "does not go with a snapshot_dir");
    cr_assert(access("out", F_OK));
    MUST(rk_snapshot_load(SAVED, &snapshot));
    MUST_FAIL(rk_restore(rig.runtime, snapshot), -EBUSY, "restores itself");
    rk_snapshot_free(snapshot);
    MUST(rk_close(rig.runtime));
}

Test(folder, refuses_a_send_before_the_start_in_the_first_run_too)
{
    struct rig rig =
        open_rig(&ledger_module, "ledger",
                 &(struct rig_opts){ .runtime.snapshot_dir = "state", .unstarted = true });
    MUST(rk_send(rig.sender, 0, NULL, 0, 0));
    MUST_FAIL(rk_start(rig.runtime), -EBUSY, "rk_start() comes first");
    MUST_EQUAL(rk_close(rig.runtime), -ENOMSG);
}

Test(folder, with_a_damaged_snapshot_is_left_as_it_is)
{
    MUST(rk_close(open_ledger(0).runtime));
    cr_assert(!truncate(SAVED, 40));
    struct rig rig =
        open_rig(&ledger_module, "ledger",
                 &(struct rig_opts){ .runtime.snapshot_dir = "state", .unstarted = true });
    MUST_FAIL(rk_start(rig.runtime), -EBADMSG, "cut short");
    MUST(rk_close(rig.runtime));
    struct file file = read_file(SAVED);
    MUST_EQUAL(file.size, 40);
    free(file.bytes);
}

struct client {
    rk_sender *sender;
    uint64_t taken;
};

static void *send_until_refused(void *context)
{
    struct client *client = context;
    while (!rk_send(client->sender, 0, NULL, 0, PATIENCE) &&
           !rk_sender_drain(client->sender, PATIENCE))
        client->taken++;
    return NULL;
}

/* One send may be under way when the close begins. */
Test(folder, takes_nothing_from_a_client_after_the_last_snapshot)
{
    rk_runtime *runtime = open_runtime(
        &ledger_module, &(rk_runtime_opts){ .name = "books", .snapshot_dir = "state" });
    rk_actor *actor = spawn_actor(runtime, "relay", NULL);
    rk_snapshot_actor_info saved = { .size = sizeof saved };
    struct client client = { 0 };
    rk_snapshot *snapshot;
    pthread_t thread;
    MUST(rk_start(runtime));
    MUST(
        rk_sender_attach("books", "relay", "entry", sizeof(entry), NULL, &client.sender, PATIENCE));
    cr_assert(!pthread_create(&thread, NULL, send_until_refused, &client));
    WAIT_UNTIL(actor_stats(actor).block.messages_processed >= 10);
    MUST(rk_close(runtime));
    cr_assert(!pthread_join(thread, NULL));
    (void)rk_sender_close(client.sender); /* that send may have been left untaken */
    MUST(rk_snapshot_load(SAVED, &snapshot));
    MUST(rk_snapshot_actor(snapshot, 0, &saved));
    rk_snapshot_free(snapshot);
    cr_assert(saved.processed + 1 >= client.taken);
}

enum { RECORDS = 200 };

struct copier {
    struct rig rig; /* whose receiver lets through only what the test reads */
    rk_source *source;
};

/* With its last record `cut`, it fails. */
static struct copier start_copier(size_t cut)
{
    entry input[RECORDS];
    for (uint64_t at = 0; at < RECORDS; at++)
        input[at] = (entry){ at };
    write_file("in", input, sizeof input - cut);
    struct copier copier = { { open_runtime(
        &ledger_module,
        &(rk_runtime_opts){ .snapshot_dir = "state", .snapshot_ns = MILLISECOND }) } };
    struct rig *rig = &copier.rig;
    rk_sink *sink;
    rig->actor = spawn_actor(rig->runtime, "relay", NULL);
    MUST(rk_source_open(rig->actor, "in",
                        RK_OPTS(rk_source_opts, .sender = RK_OPTS(rk_sender_opts, .capacity = 15)),
                        &copier.source));
    MUST(rk_sink_open(rig->actor, "out", NULL, &sink));
    rig->receiver = open_receiver(rig->actor, &(rk_receiver_opts){ .capacity = 3 });
    MUST(rk_start(rig->runtime));
    return copier;
}

static bool has_ended(const struct copier *copier, int result)
{
    entry got;
    while (!rk_recv(copier->rig.receiver, &got, sizeof got, NULL, 0))
        continue;
    return rk_streams_wait(copier->rig.runtime, 0) == result;
}

static void complete_copy(void)
{
    struct copier copier = start_copier(0);
    WAIT_UNTIL(has_ended(&copier, 0));
    MUST(rk_close(copier.rig.runtime));
    struct file in = read_file("in"), out = read_file("out");
    cr_assert(in.size == out.size && !memcmp(in.bytes, out.bytes, in.size));
    free(in.bytes);
    free(out.bytes);
}

Test(folder, goes_on_after_a_source_was_stopped_but_not_without_its_output)
{
    struct copier copier = start_copier(0);
    entry got;
    receive(copier.rig.receiver, &got, sizeof got);
    rk_source_stop(copier.source);
    WAIT_UNTIL(has_ended(&copier, 0));
    MUST(rk_close(copier.rig.runtime));
    struct file out = read_file("out");
    cr_assert(out.size && out.size < RECORDS * sizeof got && !unlink("out"));

    struct rig rig = { open_runtime(&ledger_module,
                                    &(rk_runtime_opts){ .snapshot_dir = "state" }) };
    rk_sink *sink;
    rig.actor = spawn_actor(rig.runtime, "relay", NULL);
    MUST(rk_source_open(rig.actor, "in", NULL, &copier.source));
    MUST(rk_sink_open(rig.actor, "out", NULL, &sink));
    open_receiver(rig.actor, NULL);
    MUST_FAIL(rk_start(rig.runtime), -ESTALE, "remove the snapshot folder");
    MUST(rk_close(rig.runtime));

    write_file("out", out.bytes, out.size);
    free(out.bytes);
    complete_copy();
    complete_copy(); /* which has nothing left to do */
}

/* Nothing could take back what a pipe has got. The receiver holds most of the input up. */
Test(folder, writes_nothing_after_the_last_snapshot_of_a_close)
{
    struct copier copier = start_copier(0);
    rk_snapshot *snapshot;
    rk_snapshot_link_info link = { .size = sizeof link };
    entry got;
    receive(copier.rig.receiver, &got, sizeof got);
    MUST(rk_close(copier.rig.runtime));
    struct file out = read_file("out");
    MUST(rk_snapshot_load(SAVED, &snapshot));
    for (size_t at = 0; !*link.from || link.offset < 0; at++)
        MUST(rk_snapshot_link(snapshot, at, &link));
    MUST_EQUAL(out.size, link.offset);
    rk_snapshot_free(snapshot);
    free(out.bytes);
    complete_copy();
}

Test(folder, goes_on_after_a_failed_source_has_been_mended)
{
    struct copier copier = start_copier(3);
    WAIT_UNTIL(has_ended(&copier, -EBADMSG));
    MUST_EQUAL(rk_source_close(copier.source), -EBADMSG);
    MUST_FAIL(rk_close(copier.rig.runtime), -EIO, "a source or a sink has failed");
    complete_copy();
}
