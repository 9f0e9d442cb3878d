/* Pace, backpressure, and the ways out of a journal's waits. */
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "persist/journal/format.h"
#include "watched.h"

TestSuite(waits, .init = enter_scratch_folder, .fini = leave_scratch_folder);

Test(waits, a_paced_replay_keeps_the_gaps_and_can_be_interrupted)
{
    const int64_t gap = 30 * MILLISECOND;
    struct rig rig = open_rig(&ledger_module, "relay", NULL);
    rk_journal *journal = open_journal(rig.sender, (rk_journal_opts){ 0 });
    int64_t began = rk_now_ns();
    MUST(rk_send(rig.sender, 0, NULL, 0, 0));
    sleep_ns(gap);
    MUST(rk_send(rig.sender, 1, NULL, 0, 0));
    int64_t longest_gap = rk_now_ns() - began;
    MUST(rk_journal_close(journal));

    rk_replay *replay = open_replay(open_sender(rig.actor, NULL), 1);
    began = rk_now_ns();
    MUST(rk_replay_run(replay, PATIENCE));
    cr_assert(rk_now_ns() - began >= gap && progress_of(replay).sent == 2);
    rk_replay_close(replay);

    replay = open_replay(open_sender(rig.actor, NULL), 1e-4);
    began = rk_now_ns();
    MUST_FAIL(rk_replay_run(replay, 0), -EAGAIN, "not due");
    int64_t due = progress_of(replay).due_ns;
    cr_assert(due >= began + 9999 * gap && due <= rk_now_ns() + 10001 * longest_gap);
    MUST_FAIL(rk_replay_run(replay, MILLISECOND), -ETIMEDOUT, "not due");
    rk_interrupt(rig.runtime);
    MUST_EQUAL(rk_replay_run(replay, RK_FOREVER), -ECANCELED);
    MUST_EQUAL(progress_of(replay).sent, 1);
    rk_replay_close(replay);
    MUST(rk_close(rig.runtime));
}

Test(waits, a_replay_drops_nothing_and_keeps_each_max_age)
{
    struct rig rig = open_rig(&ledger_module, "relay", &(struct rig_opts){ .unstarted = true });
    rk_journal *journal = open_journal(rig.sender, (rk_journal_opts){ 0 });
    MUST(rk_send_with(rig.sender, &(rk_send_opts){ sizeof(rk_send_opts), .max_age_ns = 1 }, NULL, 0,
                      0));
    MUST(rk_send(rig.sender, 1, NULL, 0, 0));
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "unhandled"); /* before its journal */
    MUST(rk_journal_close(journal));

    struct rig_opts opts = { .sender = { .capacity = 1, .flags = RK_DROP_WHEN_FULL },
                             .unstarted = true };
    rig = open_rig(&ledger_module, "relay", &opts);
    rk_replay *replay = open_replay(rig.sender, 0);
    MUST_FAIL(rk_replay_run(replay, 0), -EAGAIN, "ring is full");
    MUST_EQUAL(rk_send(rig.sender, 2, NULL, 0, 0), -ENOBUFS);
    MUST(rk_start(rig.runtime));
    MUST(rk_replay_run(replay, PATIENCE));
    rk_replay_close(replay);
    MUST_EQUAL(receive(rig.receiver, &(entry){ 0 }, sizeof(entry)).key, 1);
    MUST_EQUAL(finish_rig(&rig).block.messages_dropped, 2);
}

Test(waits, entries_are_written_and_synced_unasked)
{
    struct rig rig = open_rig(&ledger_module, "relay", NULL);
    rk_journal *journal = open_journal(rig.sender, (rk_journal_opts){ .sync_ns = RK_FOREVER });
    struct stat facts;
    MUST(rk_send(rig.sender, 0, NULL, 0, 0));
    WAIT_UNTIL(!stat("journal", &facts) &&
               facts.st_size == RK_JOURNAL_HEADER_BYTES + 2 * RK_HEAD_BYTES);
    MUST_EQUAL(data_syncs(), 0);
    MUST(rk_journal_close(journal));
    MUST_EQUAL(data_syncs(), 1);

    journal = open_journal(rig.sender, (rk_journal_opts){ .sync_ns = MILLISECOND });
    WAIT_UNTIL(data_syncs() == 2);
    MUST(rk_journal_close(journal));
    MUST(rk_close(rig.runtime));
}

static rk_journal *open_hanging_journal(rk_sender *sender)
{
    rk_journal *journal = open_journal(sender, (rk_journal_opts){ .buffer_size = 512 });
    let_disk_hang(true);
    MUST_FAIL(rk_journal_sync(journal, MILLISECOND), -ETIMEDOUT, "not on the disk yet");
    WAIT_UNTIL(data_syncs());
    return journal;
}

Test(waits, a_slow_disk_holds_the_sender_back_and_loses_nothing)
{
    struct rig rig = open_rig(&ledger_module, "relay", NULL);
    rk_journal *journal = open_hanging_journal(rig.sender);
    uint64_t sent = 0;
    void *burst;
    size_t count;
    MUST(rk_reserve(rig.sender, 100, &burst, &count, 0));
    cr_assert_leq(count * (RK_HEAD_BYTES + sizeof(entry)), 512);
    MUST(rk_commit(rig.sender, count, NULL, NULL));
    for (sent = count; !rk_send(rig.sender, 0, NULL, 0, 0);)
        sent++;
    MUST_FAIL(rk_send_tick(rig.sender, 1, MILLISECOND), -ETIMEDOUT, "journal's buffer is full");
    let_disk_hang(false);
    for (int more = 0; more < 100; more++, sent++)
        MUST(rk_send(rig.sender, 0, NULL, 0, PATIENCE));
    MUST(rk_journal_close(journal));

    rk_replay *replay = open_replay(open_sender(rig.actor, NULL), 0);
    MUST(rk_replay_run(replay, PATIENCE));
    MUST_EQUAL(progress_of(replay).sent, sent);
    rk_replay_close(replay);
    MUST(rk_close(rig.runtime));
}

Test(waits, a_disk_that_hangs_keeps_nobody_waiting)
{
    struct rig_opts opts = { .runtime.deadline_ns = 200 * MILLISECOND,
                             .sender.flags = RK_DROP_WHEN_FULL,
                             .unstarted = true };
    struct rig rig = open_rig(&ledger_module, "relay", &opts);
    rk_journal *journal = open_hanging_journal(rig.sender);
    while (!rk_send(rig.sender, 0, NULL, 0, RK_FOREVER))
        continue;
    MUST_FAIL(rk_send(rig.sender, 0, NULL, 0, RK_FOREVER), -ENOBUFS, "journal's buffer is full");
    MUST_EQUAL(actor_stats(rig.actor).block.messages_dropped, 2);
    rk_interrupt(rig.runtime);
    MUST_EQUAL(rk_send_tick(rig.sender, 1, RK_FOREVER), -ECANCELED);
    MUST_FAIL(rk_journal_sync(journal, PATIENCE), -ECANCELED, "not on the disk yet");
    MUST_FAIL(rk_journal_close(journal), -ETIMEDOUT, "not on the disk yet");
    MUST(rk_send(rig.sender, 0, NULL, 0, 0));
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "unhandled");
}

static void *interrupt_hanging_sync(void *runtime)
{
    while (!hanging_syncs())
        sleep_ns(MILLISECOND);
    rk_interrupt(runtime);
    return NULL;
}

Test(waits, an_interrupt_ends_an_opening_that_waits_for_the_disk, .timeout = 30)
{
    struct rig rig = open_rig(&ledger_module, "relay", NULL);
    rk_journal *journal;
    pthread_t other;
    let_disk_hang(true);
    MUST(pthread_create(&other, NULL, interrupt_hanging_sync, rig.runtime));
    MUST_FAIL(rk_journal_open(rig.sender, "journal", NULL, &journal), -ECANCELED, "rk_interrupt");
    MUST(pthread_join(other, NULL));
    MUST(rk_close(rig.runtime));
}

enum { LONG_FILE = 4 << 20 };

/* A header, and then only zeros, in which a reader must search for a sound record. */
static struct rig open_rig_with_long_damage(void)
{
    struct rig rig = open_rig(&ledger_module, "relay", NULL);
    MUST(rk_journal_close(open_journal(rig.sender, (rk_journal_opts){ 0 })));
    MUST(truncate("journal", RK_JOURNAL_HEADER_BYTES));
    MUST(truncate("journal", LONG_FILE));
    return rig;
}

Test(waits, a_search_through_damage_keeps_its_timeout_and_goes_on_where_it_was)
{
    struct rig rig = open_rig_with_long_damage();
    rk_replay *replay = open_replay(rig.sender, 0);
    MUST_FAIL(rk_replay_run(replay, 1), -ETIMEDOUT, "not been read to its end");
    int status = -EAGAIN;
    for (int calls = 0; status == -EAGAIN && calls < 100; calls++)
        status = rk_replay_run(replay, 0);
    MUST(status);
    MUST_EQUAL(progress_of(replay).torn_bytes, LONG_FILE - RK_JOURNAL_HEADER_BYTES);
    rk_replay_close(replay);
    MUST(rk_close(rig.runtime));
}

Test(waits, an_interrupt_ends_a_search_through_damage)
{
    struct rig rig = open_rig_with_long_damage();
    rk_replay *replay = open_replay(rig.sender, 0);
    rk_journal *journal;
    struct stat facts;
    rk_interrupt(rig.runtime);
    MUST_EQUAL(rk_replay_run(replay, 0), -ECANCELED);
    MUST_EQUAL(rk_replay_run(replay, RK_FOREVER), -ECANCELED);
    MUST_EQUAL(rk_journal_open(rig.sender, "journal", NULL, &journal), -ECANCELED);
    cr_assert(!stat("journal", &facts) && facts.st_size == LONG_FILE);
    rk_replay_close(replay);
    MUST(rk_close(rig.runtime));
}

Test(waits, a_replay_keeps_its_timeout_among_a_few_large_entries)
{
    enum { ENTRIES = 4, LENGTH = 256 << 10 };
    static uint8_t bytes[RK_JOURNAL_HEADER_BYTES + ENTRIES * (RK_HEAD_BYTES + LENGTH)];
    struct rig rig = open_rig(&ledger_module, "relay", NULL);
    rk_journal_make_header(bytes, "entry", sizeof(entry));
    for (size_t at = RK_JOURNAL_HEADER_BYTES; at < sizeof bytes; at += RK_HEAD_BYTES + LENGTH) {
        rk_record_begin(bytes + at, &(struct rk_entry){ RK_ENTRY_PARAMS, LENGTH });
        rk_record_seal(bytes + at, at);
        MUST(rk_send(rig.sender, 0, NULL, 0, PATIENCE)); /* so that the replay skips it */
    }
    write_file("journal", bytes, sizeof bytes);
    rk_replay *replay = open_replay(rig.sender, 0);
    MUST_EQUAL(rk_replay_run(replay, 0), -EAGAIN);
    MUST_EQUAL(progress_of(replay).skipped, 1);
    MUST(rk_replay_run(replay, PATIENCE));
    MUST_EQUAL(progress_of(replay).skipped, ENTRIES);
    rk_replay_close(replay);
    MUST(rk_close(rig.runtime));
}
