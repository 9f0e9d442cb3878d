/* Zeros in a journal: what a power cut leaves in an unsynced tail, and damage that looks like it.
 */
#include "persist/journal/format.h"
#include "watched.h"

enum {
    SECTOR = 512,
    RECORD = RK_HEAD_BYTES + sizeof(entry),
    FIRST = RK_JOURNAL_HEADER_BYTES + RK_HEAD_BYTES,
    SYNCED = 50, /* messages, and as many follow the sync */
    SYNCED_END = FIRST + SYNCED * RECORD,
    NEXT_SECTOR = (SYNCED_END / SECTOR + 1) * SECTOR
};

static struct rig rig;
static struct file file;

static void send_some(void)
{
    for (uint64_t value = 1; value <= SYNCED; value++)
        MUST(rk_send(rig.sender, value, &(entry){ value, ~value }, sizeof(entry), PATIENCE));
}

/* A close adds nothing to the file, so these are also its bytes just before the last sync. */
static void record_around_a_sync(void)
{
    enter_scratch_folder();
    rig = open_rig(&ledger_module, "relay", NULL);
    rk_journal *journal = open_journal(rig.sender, (rk_journal_opts){ .sync_ns = RK_FOREVER });
    send_some();
    MUST(rk_journal_sync(journal, PATIENCE));
    send_some();
    MUST(rk_journal_close(journal));
    file = read_file("journal");
}

static void clean_up(void)
{
    MUST(rk_close(rig.runtime));
    free(file.bytes);
    leave_scratch_folder();
}

TestSuite(holes, .init = record_around_a_sync, .fini = clean_up);

static void write_with_zeros(size_t from, size_t to)
{
    uint8_t *bytes = malloc(file.size);
    cr_assert(bytes);
    memcpy(bytes, file.bytes, file.size);
    memset(bytes + from, 0, to - from);
    write_file("journal", bytes, file.size);
    free(bytes);
}

/* The sender is past every entry, so the replay skips them. */
static rk_replay_progress replay_all(int expected_status)
{
    rk_replay *replay = open_replay(rig.sender, 0);
    MUST_EQUAL(rk_replay_run(replay, PATIENCE), expected_status);
    rk_replay_progress progress = progress_of(replay);
    rk_replay_close(replay);
    return progress;
}

static void expect_torn_after(uint64_t entries)
{
    rk_replay_progress progress = replay_all(0);
    MUST_EQUAL(progress.skipped, entries);
    MUST_EQUAL(progress.torn_bytes, file.size - FIRST - entries * RECORD);
    MUST(rk_journal_close(open_journal(rig.sender, (rk_journal_opts){ 0 })));
    progress = replay_all(0);
    cr_assert(progress.skipped == entries && !progress.torn_bytes);
}

static void expect_damage(const char *words)
{
    rk_journal *journal;
    replay_all(-EBADMSG);
    MUST_FAIL(rk_journal_open(rig.sender, "journal", NULL, &journal), -EBADMSG, words);
}

Test(holes, a_hole_after_the_last_sync_is_a_torn_end)
{
    write_with_zeros(SYNCED_END, NEXT_SECTOR); /* the sector stayed as the sync had left it */
    expect_torn_after(SYNCED);
    for (size_t at = NEXT_SECTOR; at + SECTOR < file.size; at += SECTOR) {
        size_t first_changed = at;
        while (!file.bytes[first_changed])
            first_changed++;
        write_with_zeros(at, at + SECTOR);
        expect_torn_after((first_changed - FIRST) / RECORD);
    }
}

Test(holes, a_hole_before_a_sync_is_damage)
{
    for (size_t at = SECTOR; at + SECTOR <= SYNCED_END; at += SECTOR) {
        write_with_zeros(at, at + SECTOR);
        expect_damage("was synced");
    }
}

Test(holes, a_hole_before_a_later_recording_is_damage)
{
    MUST(rk_journal_close(open_journal(rig.sender, (rk_journal_opts){ 0 })));
    free(file.bytes);
    file = read_file("journal");
    write_with_zeros(NEXT_SECTOR, NEXT_SECTOR + SECTOR);
    expect_damage("was synced");
}

Test(holes, zeros_that_fill_no_sector_are_damage_even_after_the_last_sync)
{
    write_with_zeros(NEXT_SECTOR + RECORD, NEXT_SECTOR + 4 * RECORD);
    expect_damage("fails its checksum");
}

Test(holes, odd_times_mean_nothing_in_a_recording_without_sync_marks)
{
    for (size_t at = RK_JOURNAL_HEADER_BYTES; at < file.size;
         at += rk_record_size(file.bytes + at)) {
        rk_record_set_sync_mark(file.bytes + at, at >= FIRST);
        rk_record_seal(file.bytes + at, at);
    }
    write_with_zeros(SYNCED_END, NEXT_SECTOR);
    expect_torn_after(SYNCED);
}

Test(holes, a_header_that_never_reached_the_disk_is_written_again)
{
    memset(file.bytes, 0, RK_JOURNAL_HEADER_BYTES);
    write_file("journal", file.bytes, file.size);
    rk_journal *journal;
    MUST_FAIL(rk_journal_open(rig.sender, "journal", NULL, &journal), -EBADMSG,
              "not an rk journal");

    write_file("journal", file.bytes, RK_JOURNAL_HEADER_BYTES);
    MUST_EQUAL(replay_all(0).torn_bytes, RK_JOURNAL_HEADER_BYTES);
    MUST(rk_journal_close(open_journal(rig.sender, (rk_journal_opts){ 0 })));
    MUST_EQUAL(replay_all(0).offset, FIRST);
}
