/* Torn and damaged journals, and disks that refuse. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/checksum.h"
#include "persist/journal/format.h"
#include "snapshot/kit.h"

enum {
    MESSAGES = 5,
    RECORD = RK_HEAD_BYTES + sizeof(entry),
    FIRST = RK_JOURNAL_HEADER_BYTES + RK_HEAD_BYTES /* after the record that begins a recording */
};

static struct rig rig;
static struct file file;
static char warning[2 * RK_TEXT_SIZE];
static rk_replay_progress progress;

static int send_value(uint64_t value)
{
    return rk_send(rig.sender, value, &(entry){ value, ~value }, sizeof(entry), PATIENCE);
}

static void record_some(void)
{
    rk_journal *journal;
    enter_scratch_folder();
    rig =
        open_rig(&ledger_module, "relay",
                 &(struct rig_opts){ .runtime = { .log = keep_warning, .log_context = warning } });
    MUST(rk_journal_open(rig.sender, "journal", NULL, &journal));
    for (uint64_t value = 0; value < MESSAGES; value++) {
        MUST(send_value(value));
        receive(rig.receiver, &(entry){ 0 }, sizeof(entry));
    }
    MUST(rk_journal_sync(journal, PATIENCE));
    file = read_file("journal");
    MUST_EQUAL(file.size, FIRST + MESSAGES * RECORD);
    MUST(rk_journal_close(journal));
}

static void clean_up(void)
{
    MUST(rk_close(rig.runtime));
    free(file.bytes);
    leave_scratch_folder();
}

TestSuite(files, .init = record_some, .fini = clean_up);

/* Whatever it returns, what was sent must be the first messages, whole. */
static int replay_file(const char *path)
{
    rk_replay *replay;
    progress = (rk_replay_progress){ .size = sizeof progress };
    int status = rk_replay_open(
        rig.sender, path, &(rk_replay_opts){ sizeof(rk_replay_opts), RK_REPLAY_ALL }, &replay);
    if (status)
        return status;
    status = rk_replay_run(replay, PATIENCE);
    MUST(rk_get_replay_progress(replay, &progress));
    rk_replay_close(replay);
    for (uint64_t value = 0; value < progress.sent; value++) {
        entry message;
        MUST_EQUAL(receive(rig.receiver, &message, sizeof message).key, value);
        MUST_EQUAL(message.extra, ~value);
    }
    return status;
}

static int replay_bytes(size_t size)
{
    write_file("copy", file.bytes, size);
    *warning = '\0';
    return replay_file("copy");
}

static size_t whole_messages_in(size_t size)
{
    return size < FIRST ? 0 : (size - FIRST) / RECORD;
}

static size_t record_at(size_t offset)
{
    return offset < RK_JOURNAL_HEADER_BYTES ? 0
           : offset < FIRST                 ? RK_JOURNAL_HEADER_BYTES
                                            : FIRST + whole_messages_in(offset) * RECORD;
}

Test(files, a_cut_anywhere_is_reported_and_keeps_all_before_it)
{
    for (size_t size = 0; size <= file.size; size++) {
        MUST(replay_bytes(size));
        MUST_EQUAL(progress.sent, whole_messages_in(size));
        MUST_EQUAL(progress.offset, record_at(size));
        MUST_EQUAL(progress.torn_bytes, size - record_at(size));
        MUST_EQUAL(!!strstr(warning, "torn record"), !!progress.torn_bytes);
    }
}

Test(files, damage_is_named_by_its_offset)
{
    for (size_t at = 8; at < file.size; at++) {
        char words[32];
        snprintf(words, sizeof words, "at offset %zu", record_at(at));
        file.bytes[at] ^= 1 << at % 8;
        if (at < file.size - RECORD)
            MUST_FAIL(replay_bytes(file.size), -EBADMSG, words);
        else
            cr_assert(!replay_bytes(file.size) && strstr(warning, words));
        MUST_EQUAL(progress.sent, whole_messages_in(at));
        MUST_EQUAL(progress.offset, record_at(at));
        file.bytes[at] ^= 1 << at % 8;
    }
}

Test(files, a_record_in_anothers_place_is_damage)
{
    memcpy(file.bytes + FIRST + RECORD, file.bytes + FIRST, RECORD);
    MUST_FAIL(replay_bytes(file.size), -EBADMSG, "entry 1 is out of place");
}

Test(files, records_that_have_all_moved_are_damage_and_not_a_torn_end)
{
    uint8_t *second = file.bytes + FIRST + RECORD;
    memmove(second, second + 1, file.size - FIRST - RECORD - 1);
    MUST_FAIL(replay_bytes(file.size - 1), -EBADMSG, "entry 1");
}

Test(files, zeros_that_a_power_cut_left_are_a_torn_end)
{
    memset(file.bytes + FIRST + RECORD + 40, 0, file.size - FIRST - RECORD - 40);
    MUST(replay_bytes(file.size));
    cr_assert(progress.sent == 1 && progress.torn_bytes == (MESSAGES - 1) * RECORD);
}

Test(files, recording_goes_on_after_a_torn_end_but_not_after_damage)
{
    rk_journal *journal;
    write_file("journal", file.bytes, file.size - 3);
    MUST(rk_journal_open(rig.sender, "journal", NULL, &journal));
    cr_assert(strstr(warning, "cut off"));
    MUST(send_value(MESSAGES - 1));
    receive(rig.receiver, &(entry){ 0 }, sizeof(entry));
    MUST(rk_journal_close(journal));
    MUST(replay_file("journal"));
    cr_assert(progress.sent == MESSAGES && !progress.torn_bytes);

    file.bytes[FIRST] ^= 1;
    write_file("journal", file.bytes, file.size);
    MUST_FAIL(rk_journal_open(rig.sender, "journal", NULL, &journal), -EBADMSG, "offset 116");
    struct file after = read_file("journal");
    cr_assert(after.size == file.size && !memcmp(after.bytes, file.bytes, file.size));
    free(after.bytes);
}

Test(files, other_files_are_refused)
{
    rk_journal *journal, *second;
    write_file("notes", "key,value\n", 10);
    MUST(mkfifo("pipe", 0600));
    MUST_FAIL(replay_file("notes"), -EBADMSG, "'notes': it is not an rk journal");
    MUST_FAIL(replay_file("pipe"), -EBADMSG, "not a regular file");
    MUST_FAIL(replay_file("absent"), -ENOENT, "'absent'");
    MUST_FAIL(rk_journal_open(rig.sender, "notes", NULL, &journal), -EBADMSG, "not an rk journal");
    MUST_FAIL(rk_journal_open(rig.sender, "absent/j", NULL, &journal), -ENOENT, "no such folder");

    rk_journal_make_header(file.bytes, "quote", sizeof(entry));
    MUST_FAIL(replay_bytes(file.size), -EPROTOTYPE, "holds quote (16 bytes)");
    file.bytes[8] = 2;
    rk_encode(file.bytes + 80, rk_checksum(0, file.bytes, 80), 4);
    MUST_FAIL(replay_bytes(file.size), -EPROTONOSUPPORT, "version 2");

    MUST(rk_journal_open(rig.sender, "journal", NULL, &journal));
    MUST_FAIL(rk_journal_open(rig.sender, "other", NULL, &second), -EBUSY, "has a journal");
    MUST_FAIL(rk_journal_open(open_sender(rig.actor, NULL), "journal", NULL, &second), -EBUSY,
              "another sender");
    MUST(rk_journal_close(journal));
}

Test(files, a_full_disk_stops_the_sender_and_keeps_what_was_written)
{
    rk_journal *journal;
    void *burst;
    size_t count;
    limit_disk(FIRST + 2 * RECORD + 7);
    MUST(rk_journal_open(rig.sender, "full", NULL, &journal));
    for (uint64_t value = 0; value < 3; value++) {
        MUST(send_value(value));
        receive(rig.receiver, &(entry){ 0 }, sizeof(entry));
    }
    MUST_FAIL(rk_journal_sync(journal, PATIENCE), -ENOSPC, "'full': No space left");
    MUST_FAIL(send_value(0), -ENOSPC, "'full'");
    MUST_FAIL(rk_send_tick(rig.sender, 1, 0), -ENOSPC, "'full'");
    MUST_FAIL(rk_reserve(rig.sender, 1, &burst, &count, 0), -ENOSPC, "'full'");
    MUST_FAIL(rk_journal_close(journal), -ENOSPC, "'full'");
    MUST(replay_file("full"));
    cr_assert(progress.sent == 2 && progress.torn_bytes == 7);
}
