#include "journal/scan.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/error.h"
#include "device/base.h"

enum { WINDOW_BYTES = 256 << 10 };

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
    if (header)
        status = rk_journal_read_header(header, size, scan->type, &scan->message_size);
    if (size == RK_JOURNAL_HEADER_BYTES)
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

/* A power cut can leave zeros or old bytes at a file's end. So a bad record counts as torn unless a
 * sound one follows, from `offset` on. */
static int judge_bad_record(struct rk_scan *scan, uint64_t offset)
{
    int status = 0;
    for (; offset + RK_HEAD_BYTES <= scan->file_size; offset++) {
        const uint8_t *head = view(scan, offset, RK_HEAD_BYTES, &status);
        if (!head)
            return status;
        if (rk_record_has_sound_head(head))
            return refuse(scan, "fails its checksum");
    }
    return end_here(scan);
}

int rk_scan_next(struct rk_scan *scan, struct rk_entry *entry)
{
    int status = 0;
    uint64_t left = scan->file_size - scan->offset;
    if (!scan->offset || left < RK_HEAD_BYTES)
        return end_here(scan);
    const uint8_t *record = view(scan, scan->offset, RK_HEAD_BYTES, &status);
    if (!record)
        return status;
    if (!rk_record_has_sound_head(record))
        return judge_bad_record(scan, scan->offset + 1);
    if (!rk_record_is_in_place(record, scan->offset))
        return refuse(scan, "is out of place, as bytes were lost or doubled");
    uint64_t size = rk_record_size(record);
    if (size > left)
        return end_here(scan);
    if (!(record = view(scan, scan->offset, size, &status)))
        return status;
    if (!rk_record_has_sound_body(record))
        return judge_bad_record(scan, scan->offset + size);
    if (!rk_record_read(record, scan->message_size, entry))
        return refuse(scan, "is one that no sender could have sent");
    scan->offset += size;
    scan->number = entry->kind == RK_ENTRY_START ? entry->key : scan->number + 1;
    return 1;
}

void rk_scan_end(struct rk_scan *scan)
{
    free(scan->window);
    scan->window = NULL;
}
