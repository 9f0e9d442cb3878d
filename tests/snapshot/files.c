/* Damaged files, and disks that refuse. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.h"
#include "persist/snapshot/file.h"
#include "snapshot/kit.h"

#define FIXTURE beside_tests("fixtures/chain-v1.snapshot").text

TestSuite(files, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static int load(const void *bytes, size_t size)
{
    rk_snapshot *snapshot;
    write_file("file", bytes, size);
    int status = rk_snapshot_load("file", &snapshot);
    rk_snapshot_free(snapshot);
    return status;
}

Test(files, the_checksum_is_crc32c)
{
    MUST_EQUAL(rk_checksum(0, "123456789", 9), 0xe3069283);
    MUST_EQUAL(rk_checksum(rk_checksum(0, "1234", 4), "56789", 5), 0xe3069283);
}

Test(files, any_changed_byte_and_any_cut_is_refused)
{
    struct file file = read_file(FIXTURE);
    MUST(load(file.bytes, file.size));
    for (size_t at = 0; at < file.size; at++) {
        file.bytes[at] ^= 1 << at % 8;
        MUST_EQUAL(load(file.bytes, file.size), -EBADMSG);
        file.bytes[at] ^= 1 << at % 8;
        MUST_EQUAL(load(file.bytes, at), -EBADMSG);
    }
    free(file.bytes);
}

Test(files, a_refusal_says_why)
{
    struct file file = read_file(FIXTURE);
    rk_snapshot *snapshot;
    MUST_FAIL(load("", 0), -EBADMSG, "'file': it is empty");
    MUST_FAIL(load("key,value\n", 10), -EBADMSG, "not an rk snapshot");
    MUST_FAIL(load(file.bytes, file.size - 1), -EBADMSG, "cut short");
    file.bytes[8] = 3;
    MUST_FAIL(load(file.bytes, file.size), -EBADMSG, "checksum");
    rk_encode(file.bytes + file.size - 4, rk_checksum(0, file.bytes, file.size - 4), 4);
    MUST_FAIL(load(file.bytes, file.size), -EPROTONOSUPPORT, "version 3");
    MUST_FAIL(rk_snapshot_load("absent", &snapshot), -ENOENT, "'absent'");
    MUST_FAIL(rk_snapshot_load(".", &snapshot), -EBADMSG, "not a regular file");
    MUST(mkfifo("pipe", 0600));
    MUST_FAIL(rk_snapshot_load("pipe", &snapshot), -EBADMSG, "not a regular file");
    free(file.bytes);
}

static void must_hold_note(const char *expected)
{
    rk_snapshot *snapshot;
    size_t size;
    MUST(rk_snapshot_load("state", &snapshot));
    const void *note = rk_snapshot_note(snapshot, &size);
    cr_assert(size == strlen(expected) && (size ? !memcmp(note, expected, size) : !note));
    rk_snapshot_free(snapshot);
}

Test(files, a_save_that_fails_keeps_the_old_file)
{
    static char long_note[RK_MAX_NOTE_SIZE + 1];
    rk_snapshot *snapshot;
    MUST(rk_snapshot_load(FIXTURE, &snapshot));
    MUST(rk_snapshot_save(snapshot, "state", "old", 3));
    for (size_t room = 0; room < snapshot->body_size; room += 500) {
        limit_disk(room);
        MUST_FAIL(rk_snapshot_save(snapshot, "state", "new", 3), -ENOSPC, "No space left");
        cr_assert(access("state.saving", F_OK));
    }
    limit_disk(SIZE_MAX);
    MUST_FAIL(rk_snapshot_save(snapshot, "absent/state", NULL, 0), -ENOENT, "no such folder");
    MUST_FAIL(rk_snapshot_save(snapshot, ".", NULL, 0), -EINVAL, "not a regular file");
    MUST_FAIL(rk_snapshot_save(snapshot, "state", long_note, sizeof long_note), -E2BIG, "65536");

    int rival = open("state.saving", O_WRONLY | O_CREAT, 0600);
    cr_assert(rival >= 0 && !flock(rival, LOCK_EX) && !ftruncate(rival, 1 << 20));
    MUST_FAIL(rk_snapshot_save(snapshot, "state", "new", 3), -EBUSY, "is saving");
    must_hold_note("old");
    MUST(close(rival));
    MUST(rk_snapshot_save(snapshot, "state", NULL, 0));
    must_hold_note("");
    rk_snapshot_free(snapshot);
}

Test(files, a_new_file_is_private_and_a_replaced_one_keeps_its_mode)
{
    rk_snapshot *snapshot;
    struct stat facts;
    MUST(rk_snapshot_load(FIXTURE, &snapshot));
    MUST(rk_snapshot_save(snapshot, "state", NULL, 0));
    cr_assert(!stat("state", &facts) && (facts.st_mode & 0777) == 0600 && !chmod("state", 0640));
    MUST(rk_snapshot_save(snapshot, "state", NULL, 0));
    cr_assert(!stat("state", &facts) && (facts.st_mode & 0777) == 0640);
    rk_snapshot_free(snapshot);
}
