/* What is on the disk when a call has returned, and when the file is free again. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/disk.h"
#include "persist/journal/journal.h"
#include "watched.h"

TestSuite(durability, .init = enter_scratch_folder, .fini = leave_scratch_folder);

enum {
    MESSAGES = 50,
    FILE_BYTES = RK_JOURNAL_HEADER_BYTES + (1 + MESSAGES) * RK_HEAD_BYTES,
};

static struct rig open_relay(int64_t deadline_ns)
{
    return open_rig(&ledger_module, "relay",
                    &(struct rig_opts){ .runtime.deadline_ns = deadline_ns });
}

static rk_journal *record_unsynced(rk_sender *sender)
{
    rk_journal *journal = open_journal(sender, (rk_journal_opts){ .sync_ns = RK_FOREVER });
    for (int sent = 0; sent < MESSAGES; sent++)
        MUST(rk_send(sender, 0, NULL, 0, PATIENCE));
    return journal;
}

/* As the next run would. */
static void resume(void)
{
    struct rig rig =
        open_rig(&ledger_module, "relay", &(struct rig_opts){ .runtime.name = "next" });
    rk_replay *replay = open_replay(rig.sender, 0);
    MUST(rk_replay_run(replay, PATIENCE));
    MUST_EQUAL(progress_of(replay).sent, MESSAGES);
    rk_replay_close(replay);
    MUST(rk_journal_close(open_journal(rig.sender, (rk_journal_opts){ 0 })));
    MUST(rk_close(rig.runtime));
}

static void *delay_one_sync(void *unused)
{
    while (!hanging_syncs())
        sleep_ns(MILLISECOND);
    sleep_ns(100 * MILLISECOND);
    let_disk_hang(false);
    return unused;
}

Test(durability, closing_the_runtime_syncs_and_frees_a_journal_that_is_still_open)
{
    enum { PLAIN, SENDER_CLOSED, INTERRUPTED, WAYS };
    for (int way = PLAIN; way < WAYS; way++) {
        struct rig rig = open_relay(0);
        rk_journal *journal = record_unsynced(rig.sender);
        pthread_t disk;
        let_disk_hang(true);
        MUST(pthread_create(&disk, NULL, delay_one_sync, NULL));
        if (way == SENDER_CLOSED)
            MUST(rk_sender_close(rig.sender));
        if (way == INTERRUPTED)
            rk_interrupt(rig.runtime);
        MUST(rk_close(rig.runtime));
        cr_assert(!hanging_syncs() && synced_size() == FILE_BYTES);
        MUST(pthread_join(disk, NULL));
        resume();
        MUST(rk_journal_sync(journal, 0));
        MUST(rk_journal_close(journal));
        MUST(unlink("journal"));
    }
}

Test(durability, closing_the_runtime_tells_of_a_journal_that_is_not_on_the_disk)
{
    struct rig rig = open_relay(0);
    rk_journal *journal = record_unsynced(rig.sender);
    MUST(rk_journal_sync(journal, PATIENCE));
    limit_disk(0);
    MUST(rk_send(rig.sender, 0, NULL, 0, PATIENCE));
    MUST_FAIL(rk_close(rig.runtime), -ENOSPC, "the journal 'journal'");
    MUST_EQUAL(rk_journal_close(journal), -ENOSPC);
    limit_disk(SIZE_MAX);
    MUST(unlink("journal"));

    rig = open_relay(200 * MILLISECOND);
    journal = record_unsynced(rig.sender);
    let_disk_hang(true);
    MUST_FAIL(rk_close(rig.runtime), -ETIMEDOUT, "not on the disk yet");
    let_disk_hang(false);
    MUST(rk_journal_sync(journal, PATIENCE));
    MUST(rk_journal_close(journal));
}

Test(durability, a_sender_that_a_close_must_leave_open_is_synced_and_others_are_left_alone)
{
    struct rig rig = open_relay(0);
    struct rig other =
        open_rig(&ledger_module, "relay", &(struct rig_opts){ .runtime.name = "other" });
    rk_journal *journal = record_unsynced(rig.sender);
    MUST(rk_close(other.runtime));
    MUST_EQUAL(data_syncs(), 0);
    rk_interrupt(rig.runtime);
    MUST(rk_journals_finish(rig.runtime, rk_patience_of(PATIENCE))); /* as behind a stuck handler */
    MUST_EQUAL(synced_size(), FILE_BYTES);
    MUST(rk_journal_close(journal));
    MUST(rk_close(rig.runtime));
}

Test(durability, every_folder_on_the_way_through_symbolic_links_is_synced)
{
    struct rig rig = open_relay(0);
    cr_assert(!mkdir("links", 0700) && !mkdir("data", 0700) && !symlink("links/next", "journal") &&
              !symlink("../data/real", "links/next"));
    rk_journal *journal = open_journal(rig.sender, (rk_journal_opts){ 0 });
    cr_assert(was_synced(".") && was_synced("links") && was_synced("data"));
    MUST(rk_journal_close(journal));
    MUST(rk_close(rig.runtime));
    MUST(symlink("loop", "loop"));
    cr_assert(rk_disk_sync_folder("loop") == -1 && errno == ELOOP);
}

static void *change_folder_during_sync(void *unused)
{
    while (!hanging_syncs())
        sleep_ns(MILLISECOND);
    if (chdir("elsewhere"))
        abort();
    let_disk_hang(false);
    return unused;
}

Test(durability, a_relative_path_keeps_its_folder_when_the_program_changes_its_own)
{
    struct rig rig = open_relay(0);
    pthread_t other;
    MUST(mkdir("elsewhere", 0700));
    let_disk_hang(true);
    MUST(pthread_create(&other, NULL, change_folder_during_sync, NULL));
    rk_journal *journal = open_journal(rig.sender, (rk_journal_opts){ 0 });
    MUST(pthread_join(other, NULL));
    cr_assert(was_synced("..") && !was_synced("."));
    MUST(rk_journal_close(journal));
    MUST(rk_close(rig.runtime));
}

/* Like a child that was made without fork(), or has not run yet, the copy shares the lock. */
Test(durability, closing_frees_the_file_whoever_has_a_copy_of_its_descriptor)
{
    struct rig rig = open_relay(0);
    rk_journal *journal = record_unsynced(rig.sender);
    int copy = dup(journal->file.fd);
    cr_assert_geq(copy, 0);
    MUST(rk_journal_close(journal));
    MUST(rk_close(rig.runtime));
    resume();
    MUST(close(copy));
}

Test(durability, a_child_that_outlives_the_writer_does_not_keep_the_file)
{
    struct rig rig = open_relay(0);
    rk_journal *journal = record_unsynced(rig.sender);
    int ends[2];
    char sign = 0;
    MUST(rk_journal_sync(journal, PATIENCE));
    MUST(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    pid_t child = fork();
    if (!child) /* it says that it runs, and lives until the test hangs up */
        _exit(close(ends[0]) || write(ends[1], &sign, 1) != 1 || read(ends[1], &sign, 1));
    cr_assert(child > 0 && !close(ends[1]) && read(ends[0], &sign, 1) == 1);

    /* The writer loses its descriptor without unlocking it, as if it were killed. */
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    cr_assert(dup2(nothing, journal->file.fd) >= 0 && !close(nothing));
    resume();
    cr_assert(!close(ends[0]) && waitpid(child, NULL, 0) == child);
    MUST(rk_journal_close(journal));
    MUST(rk_close(rig.runtime));
}

static rk_sink *write_one_output(const struct rig *rig, uint32_t flags)
{
    rk_sink *sink;
    rk_stream_stats stats = { .size = sizeof stats };
    MUST(mkdir("outputs", 0700));
    MUST(rk_sink_open(rig->actor, "outputs/file",
                      RK_OPTS(rk_sink_opts, .framing = RK_FRAME_PREFIXED, .flags = flags), &sink));
    MUST(rk_send(rig->sender, 0, NULL, 0, PATIENCE));
    WAIT_UNTIL(!rk_get_sink_stats(sink, &stats) && stats.messages);
    cr_assert(!data_syncs() && !was_synced("outputs"));
    return sink;
}

Test(durability, a_sink_that_syncs_does_so_for_its_folder_too)
{
    struct rig rig = open_relay(0);
    rk_sink *sink = write_one_output(&rig, RK_SINK_SYNC);
    MUST(chdir("outputs"));
    MUST(rk_sink_close(sink));
    MUST(chdir(".."));
    cr_assert(synced_size() && was_synced("outputs"));
    MUST(rk_close(rig.runtime));
}

Test(durability, a_snapshot_is_saved_behind_what_its_sinks_have_written)
{
    struct rig rig = open_relay(0);
    rk_snapshot *snapshot;
    write_one_output(&rig, 0);
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));
    MUST(rk_snapshot_save(snapshot, "snapshot", NULL, 0));
    rk_snapshot_free(snapshot);
    cr_assert(synced_size() && was_synced("outputs"));
}
