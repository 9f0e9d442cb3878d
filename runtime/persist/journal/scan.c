#include "persist/journal/scan.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/error.h"
#include "device/base.h"

enum { WINDOW_BYTES = 256 << 10, SECTOR_BYTES = 512 };

static bool is_zero(const uint8_t *bytes, size_t size)
{
    return !size || (!*bytes && !memcmp(bytes, bytes + 1, size - 1));
}

/* The bytes are within the file. NULL after an error. */
static const uint8_t *view(struct rk_scan *scan, uint64_t offset, size_t size, int *status)
{
    if (scan->window && offset >= scan->window_offset &&
        offset + size <= scan->window_offset + scan->window_size)
        return scan->window + (offset - scan->window_offset);
    size_t wanted = RK_MAX(size, RK_MIN(scan->file_size - offset, WINDOW_BYTES));
    scan->window_size = 0;
    if (!scan->window || wanted > scan->window_capacity) {
        free(scan->window);
        scan->window_capacity = wanted;
        if (!(scan->window = malloc(RK_MAX(wanted, 1)))) {
            *status = rk_fail(-ENOMEM, "out of memory for a record of %zu bytes", size);
            return NULL;
        }
    }
    if (rk_disk_read(scan->fd, scan->window, wanted, offset)) {
        *status = rk_fail_errno("it cannot be read at offset %llu", (unsigned long long)offset);
        return NULL;
    }
    scan->window_offset = offset;
    scan->window_size = wanted;
    return scan->window;
}

int rk_scan_begin(struct rk_scan *scan, int fd)
{
    struct stat facts;
    *scan = (struct rk_scan){ .fd = fd };
    if (fstat(fd, &facts))
        return rk_fail_errno("it cannot be examined");
    if (!S_ISREG(facts.st_mode))
        return rk_fail(-EBADMSG, "it is not a regular file");
    scan->file_size = (uint64_t)facts.st_size;
    int status = 0;
    size_t size = RK_MIN(scan->file_size, RK_JOURNAL_HEADER_BYTES);
    const uint8_t *header = view(scan, 0, size, &status);
    if (!header)
        return status;
    if (size == scan->file_size && is_zero(header, size))
        return 0; /* a power cut came before the header was synced */
    status = rk_journal_read_header(header, size, scan->type, &scan->message_size);
    if (!status && size == RK_JOURNAL_HEADER_BYTES)
        scan->offset = size;
    return status;
}

int rk_scan_check_type(const struct rk_scan *scan, const char *type, uint64_t message_size)
{
    if (!scan->offset ||
        (!strncmp(scan->type, type, sizeof scan->type - 1) && scan->message_size == message_size))
        return 0;
    return rk_fail(-EPROTOTYPE,
                   "it holds %s (%u bytes), and the sender's port takes %s (%llu bytes)",
                   scan->type, scan->message_size, type, (unsigned long long)message_size);
}

static int end_here(struct rk_scan *scan)
{
    scan->torn_bytes = scan->file_size - scan->offset;
    return 0;
}

static int refuse(const struct rk_scan *scan, const char *why)
{
    return rk_fail(-EBADMSG, "it is damaged at offset %llu, where entry %llu %s",
                   (unsigned long long)scan->offset, (unsigned long long)scan->number, why);
}

/* rk_journal_open() syncs the file before it starts a recording. */
static bool follows_sync(const struct rk_scan *scan, const uint8_t *head)
{
    return head[RK_HEAD_KIND_AT] == RK_ENTRY_START ||
           (scan->has_sync_marks && rk_record_has_sync_mark(head));
}

/* A power cut can leave anything at a file's end, so a bad record is torn if no sound one follows.
 * It can also leave a hole before sound records, but not before one that followed a sync. */
static int search_behind_bad_record(struct rk_scan *scan)
{
    int status = 0;
    uint64_t at = scan->search_offset, stretch_end = at + WINDOW_BYTES;
    while (at + RK_HEAD_BYTES <= scan->file_size && at < stretch_end) {
        const uint8_t *head = view(scan, at, RK_HEAD_BYTES, &status);
        if (!head)
            return status;
        bool is_sound = rk_record_has_sound_head(head);
        bool is_record = is_sound && rk_record_is_in_place(head, at);
        if (is_sound && !scan->is_in_hole)
            return refuse(scan, "fails its checksum");
        if (is_record && follows_sync(scan, head))
            return refuse(scan, "was synced and has since become zeros");
        at += is_record ? rk_record_size(head) : 1;
    }
    scan->search_offset = at;
    return at + RK_HEAD_BYTES <= scan->file_size ? -EAGAIN : end_here(scan);
}

/* `size` bytes of the next record fail their checksum, and no record begins in its first `known`.
 * A sector that never reached the disk reads as zeros, from its start or from where an earlier
 * write ended, which is where a record begins. */
static int judge_bad_record(struct rk_scan *scan, uint64_t size, uint64_t known)
{
    int status = 0;
    for (uint64_t at = scan->offset, end; at < scan->offset + size && !scan->is_in_hole; at = end) {
        end = RK_MIN(at - at % SECTOR_BYTES + SECTOR_BYTES, scan->file_size);
        const uint8_t *bytes = view(scan, at, end - at, &status);
        if (!bytes)
            return status;
        scan->is_in_hole = is_zero(bytes, end - at);
    }
    scan->search_offset = scan->offset + known;
    return search_behind_bad_record(scan);
}

int rk_scan_next(struct rk_scan *scan, struct rk_entry *entry)
{
    int status = 0;
    uint64_t left = scan->file_size - scan->offset;
    if (!scan->offset || left < RK_HEAD_BYTES)
        return end_here(scan);
    if (scan->search_offset)
        return search_behind_bad_record(scan);
    const uint8_t *record = view(scan, scan->offset, RK_HEAD_BYTES, &status);
    if (!record)
        return status;
    if (!rk_record_has_sound_head(record))
        return judge_bad_record(scan, RK_HEAD_BYTES, 1);
    if (!rk_record_is_in_place(record, scan->offset))
        return refuse(scan, "is out of place, as bytes were lost or doubled");
    uint64_t size = rk_record_size(record);
    if (size > left)
        return end_here(scan);
    if (!(record = view(scan, scan->offset, size, &status)))
        return status;
    if (!rk_record_has_sound_body(record))
        return judge_bad_record(scan, size, size);
    if (!rk_record_read(record, scan->message_size, entry))
        return refuse(scan, "is one that no sender could have sent");
    if (entry->kind == RK_ENTRY_START)
        scan->has_sync_marks = rk_record_has_sync_mark(record);
    scan->offset += size;
    scan->number = entry->kind == RK_ENTRY_START ? entry->key : scan->number + 1;
    return 1;
}

void rk_scan_end(struct rk_scan *scan)
{
    free(scan->window);
    scan->window = NULL;
}
