/* A snapshot's file: its frame, and replacing it so that a crash leaves the old one or the new. */
#include "persist/snapshot/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/disk.h"
#include "base/error.h"

enum { VERSION_AT = 8, NOTE_SIZE_AT = 12, FILE_SIZE_AT = 16 };
enum { FRAME_BYTES = RK_SNAPSHOT_HEADER_BYTES + RK_SNAPSHOT_CHECKSUM_BYTES };

static const char magic[VERSION_AT] = { 'r', 'k', '-', 's', 'n', 'a', 'p', '\n' };

/* `header` holds as much of a header as the file does. */
static int check_header(const uint8_t *header, uint64_t size)
{
    if (!size)
        return rk_fail(-EBADMSG, "it is empty");
    if (memcmp(header, magic, size < sizeof magic ? size : sizeof magic) != 0)
        return rk_fail(-EBADMSG, "it is not an rk snapshot");
    if (size < FRAME_BYTES)
        return rk_fail(-EBADMSG, "it is cut short, after %llu bytes", (unsigned long long)size);
    uint64_t written = rk_decode(header + FILE_SIZE_AT, 8);
    if (written != size)
        return rk_fail(-EBADMSG, "it is %s: it has %llu bytes, and its header says %llu",
                       size < written ? "cut short" : "damaged", (unsigned long long)size,
                       (unsigned long long)written);
    return 0;
}

static int check_frame(const uint8_t *bytes, size_t size)
{
    int status = check_header(bytes, size);
    if (status)
        return status;
    size_t summed = size - RK_SNAPSHOT_CHECKSUM_BYTES;
    if (rk_checksum(0, bytes, summed) != rk_decode(bytes + summed, RK_SNAPSHOT_CHECKSUM_BYTES))
        return rk_fail(-EBADMSG, "it is damaged: its checksum is wrong");
    uint64_t version = rk_decode(bytes + VERSION_AT, 4);
    if (!version || version > RK_SNAPSHOT_VERSION)
        return rk_fail(-EPROTONOSUPPORT,
                       "its format is version %llu, and rk %s reads up to version %d; upgrade rk",
                       (unsigned long long)version, rk_version(), RK_SNAPSHOT_VERSION);
    uint64_t note_size = rk_decode(bytes + NOTE_SIZE_AT, 4);
    if (note_size > size - FRAME_BYTES || note_size > RK_MAX_NOTE_SIZE)
        return rk_fail(-EBADMSG, "its note has an impossible size");
    return 0;
}

int rk_snapshot_decode(uint8_t *bytes, size_t size, rk_snapshot **decoded)
{
    int status = check_frame(bytes, size);
    rk_snapshot *snapshot = status ? NULL : calloc(1, sizeof *snapshot);
    if (!snapshot) {
        free(bytes);
        return status ? status : rk_fail(-ENOMEM, "out of memory for a snapshot");
    }
    snapshot->storage = bytes;
    snapshot->version = (uint32_t)rk_decode(bytes + VERSION_AT, 4);
    snapshot->note = bytes + RK_SNAPSHOT_HEADER_BYTES;
    snapshot->note_size = rk_decode(bytes + NOTE_SIZE_AT, 4);
    snapshot->body = snapshot->note + snapshot->note_size;
    snapshot->body_size = size - FRAME_BYTES - snapshot->note_size;
    status = rk_image_parse(snapshot);
    if (status)
        rk_snapshot_free(snapshot);
    else
        *decoded = snapshot;
    return status;
}

/* The header comes first, so that a huge file of some other kind is refused unread. */
static int read_file(int fd, rk_snapshot **snapshot)
{
    struct stat facts;
    uint8_t header[RK_SNAPSHOT_HEADER_BYTES];
    if (fstat(fd, &facts))
        return rk_fail_errno("it cannot be examined");
    if (!S_ISREG(facts.st_mode))
        return rk_fail(-EBADMSG, "it is not a regular file");
    size_t size = (size_t)facts.st_size;
    if (rk_disk_read(fd, header, size < sizeof header ? size : sizeof header, 0))
        return rk_fail_errno("it cannot be read");
    int status = check_header(header, size);
    if (status)
        return status;
    uint8_t *bytes = malloc(size);
    if (!bytes)
        return rk_fail(-ENOMEM, "out of memory for its %zu bytes", size);
    if (rk_disk_read(fd, bytes, size, 0)) {
        status = rk_fail_errno("it cannot be read");
        free(bytes);
        return status;
    }
    return rk_snapshot_decode(bytes, size, snapshot);
}

int rk_snapshot_load(const char *path, rk_snapshot **snapshot)
{
    if (!path || !snapshot)
        return rk_fail(-EINVAL, "rk_snapshot_load() was given NULL");
    *snapshot = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* or a pipe would wait for a writer */
    if (fd < 0)
        return rk_fail_errno("cannot open the snapshot '%.300s'", path);
    int status = read_file(fd, snapshot);
    (void)close(fd); /* it was only read */
    return status ? rk_fail(status, "cannot load the snapshot '%.300s': %s", path, rk_last_error())
                  : 0;
}

static int write_draft(int fd, const rk_snapshot *snapshot, const void *note, size_t note_size)
{
    uint8_t header[RK_SNAPSHOT_HEADER_BYTES], checksum[RK_SNAPSHOT_CHECKSUM_BYTES];
    size_t body_at = sizeof header + note_size, checksum_at = body_at + snapshot->body_size;
    memcpy(header, magic, sizeof magic);
    rk_encode(header + VERSION_AT, snapshot->version, 4);
    rk_encode(header + NOTE_SIZE_AT, note_size, 4);
    rk_encode(header + FILE_SIZE_AT, checksum_at + sizeof checksum, 8);
    uint32_t sum = rk_checksum(rk_checksum(0, header, sizeof header), note, note_size);
    rk_encode(checksum, rk_checksum(sum, snapshot->body, snapshot->body_size), sizeof checksum);
    return ftruncate(fd, 0) || rk_disk_write(fd, header, sizeof header, 0) ||
           rk_disk_write(fd, note, note_size, sizeof header) ||
           rk_disk_write(fd, snapshot->body, snapshot->body_size, body_at) ||
           rk_disk_write(fd, checksum, sizeof checksum, checksum_at) || fsync(fd);
}

/* The temporary file has a fixed name, so that killed processes leave one at most. Whoever held its
 * lock before may have renamed it since we opened it, and then it is the snapshot itself. */
static int lock_draft(int fd, const char *draft, const char *path)
{
    struct stat opened, named;
    bool locked = !flock(fd, LOCK_EX | LOCK_NB);
    if (!locked && errno != EWOULDBLOCK)
        return rk_fail_errno("cannot lock '%.300s'", draft);
    if (!locked || fstat(fd, &opened) || lstat(draft, &named) || opened.st_ino != named.st_ino)
        return rk_fail(-EBUSY, "another thread or process is saving the snapshot '%.300s'", path);
    return 0;
}

static int replace(const char *path, const struct stat *old, const rk_snapshot *snapshot,
                   const void *note, size_t note_size)
{
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s.saving", path) >= (int)sizeof draft)
        return rk_fail(-ENAMETOOLONG, "the snapshot's path is too long");
    int fd = open(draft, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (fd < 0 && errno == ENOENT)
        return rk_fail(-ENOENT, "cannot save the snapshot '%.300s': there is no such folder", path);
    if (fd < 0)
        return rk_fail_errno("cannot save the snapshot by way of '%.300s'", draft);
    int status = lock_draft(fd, draft, path);
    if (!status && old)
        (void)fchmod(fd, old->st_mode & 0777); /* not every file system has modes */
    if (!status && (write_draft(fd, snapshot, note, note_size) || rename(draft, path))) {
        status = rk_fail_errno("cannot save the snapshot '%.300s', which stays as it was", path);
        (void)unlink(draft); /* or else the next save reuses it */
    }
    (void)flock(fd, LOCK_UN); /* or a child that was forked meanwhile would keep the lock */
    (void)close(fd);          /* fsync() has told of any error */
    if (!status && rk_disk_sync_folder(path))
        status =
            rk_fail_errno("the snapshot '%.300s' is saved, but its folder is not synced", path);
    return status;
}

/* After a power cut, outputs that the snapshot counts as written would otherwise be nowhere. A file
 * may have no name any more, and then no folder. */
int rk_snapshot_sync_sinks(const rk_snapshot *snapshot, const char *path)
{
    for (size_t at = 0; at < snapshot->sink_count; at++) {
        const struct rk_disk_alias alias = rk_disk_alias_of(snapshot->sink_fds[at]);
        if (fdatasync(snapshot->sink_fds[at]) ||
            (rk_disk_sync_folder(alias.path) && errno != ENOENT && errno != EACCES))
            return rk_fail_errno(
                "cannot save the snapshot '%.300s', as a sink's file cannot be synced", path);
    }
    return 0;
}

int rk_snapshot_save_alone(const rk_snapshot *snapshot, const char *path, const void *note,
                           size_t note_size)
{
    struct stat old;
    bool exists = !stat(path, &old);
    if (exists && !S_ISREG(old.st_mode))
        return rk_fail(-EINVAL, "cannot save a snapshot over '%.300s', which is not a regular file",
                       path);
    return replace(path, exists ? &old : NULL, snapshot, note, note_size);
}

int rk_snapshot_save(const rk_snapshot *snapshot, const char *path, const void *note,
                     size_t note_size)
{
    if (!snapshot || !path || !*path || (note_size && !note))
        return rk_fail(-EINVAL, "rk_snapshot_save() was given NULL, or an empty path");
    if (note_size > RK_MAX_NOTE_SIZE)
        return rk_fail(-E2BIG, "a snapshot's note holds at most %d bytes, not %zu",
                       RK_MAX_NOTE_SIZE, note_size);
    int status = rk_snapshot_sync_sinks(snapshot, path);
    return status ? status : rk_snapshot_save_alone(snapshot, path, note, note_size);
}

const void *rk_snapshot_note(const rk_snapshot *snapshot, size_t *size)
{
    size_t note_size = snapshot ? snapshot->note_size : 0;
    if (size)
        *size = note_size;
    return note_size ? snapshot->note : NULL;
}
