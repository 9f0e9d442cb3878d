/* The journal parser, on the input as it is and with its checksums put right. Every entry is the
 * file's own bytes, and cutting the file loses only what lay past the cut. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/disk.h"
#include "persist/journal/scan.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static void seal(uint8_t *bytes, size_t size)
{
    const size_t summed = RK_JOURNAL_HEADER_BYTES - 4;
    if (size >= RK_JOURNAL_HEADER_BYTES)
        rk_encode(bytes + summed, rk_checksum(0, bytes, summed), 4);
    for (size_t at = RK_JOURNAL_HEADER_BYTES;
         at + RK_HEAD_BYTES <= size && rk_record_size(bytes + at) <= size - at;
         at += rk_record_size(bytes + at))
        rk_record_seal(bytes + at, at);
}

static int next_record(struct rk_scan *scan, struct rk_entry *entry)
{
    int status = -EAGAIN;
    while (status == -EAGAIN)
        status = rk_scan_next(scan, entry);
    return status;
}

/* Returns where the whole records end. `within` becomes the same for those that end by `limit`. */
static uint64_t scan_all(const uint8_t *bytes, size_t size, size_t limit, uint64_t *within)
{
    struct rk_scan scan;
    struct rk_entry entry;
    int fd = memfd_create("journal", 0);
    REQUIRE(fd >= 0 && !rk_disk_write(fd, bytes, size, 0));
    int status = rk_scan_begin(&scan, fd);
    *within = scan.offset <= limit ? scan.offset : 0;
    while (status >= 0 && (status = next_record(&scan, &entry)) > 0) {
        REQUIRE(scan.offset <= size && entry.length <= scan.offset);
        REQUIRE(!memcmp(entry.bytes, bytes + scan.offset - entry.length, entry.length));
        REQUIRE(entry.kind != RK_ENTRY_MESSAGE || entry.length <= scan.message_size);
        *within = scan.offset <= limit ? scan.offset : *within;
    }
    REQUIRE(status ? status == -EBADMSG || status == -EPROTONOSUPPORT
                   : scan.offset + scan.torn_bytes == size);
    rk_scan_end(&scan);
    REQUIRE(!close(fd));
    return scan.offset;
}

static void check(const uint8_t *bytes, size_t size)
{
    size_t cut = size ? rk_checksum(0, bytes, size) % size : 0;
    uint64_t before_cut, unused;
    scan_all(bytes, size, cut, &before_cut);
    REQUIRE(scan_all(bytes, cut, cut, &unused) == before_cut);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *sealed = malloc(size ? size : 1);
    REQUIRE(sealed);
    memcpy(sealed, data, size);
    seal(sealed, size);
    check(data, size);
    check(sealed, size);
    free(sealed);
    return 0;
}
