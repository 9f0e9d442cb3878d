#include "stats/section_writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checksum.h"
#include "device/base.h"

enum { CHUNK_BYTES = 16 << 10, CHECKSUM_BITS = 32 };

/* Only whole chunks are tracked. The bytes after the last of them count as changed every time. */
struct rk_section_chunk {
    uint32_t checksum; /* of its bytes alone */
    bool has_checksum, is_in_copy[2];
};

bool rk_section_reserve(struct rk_section_writer *section, size_t count)
{
    if (count <= section->capacity)
        return true;
    size_t capacity = RK_MAX(count, 2 * section->capacity);
    char *records = reallocarray(section->records, capacity, section->head.record_size);
    if (!records)
        return false;
    section->records = records;
    /* New chunks need no values, as rk_section_change() comes before any use of them. */
    struct rk_section_chunk *chunks = reallocarray(
        section->chunks, capacity * section->head.record_size / CHUNK_BYTES + 1, sizeof *chunks);
    if (!chunks)
        return false;
    section->chunks = chunks;
    section->capacity = capacity;
    return true;
}

void rk_section_free(struct rk_section_writer *section)
{
    free(section->records);
    free(section->chunks);
}

void *rk_section_change(struct rk_section_writer *section, size_t index)
{
    size_t first = index * section->head.record_size, last = first + section->head.record_size - 1;
    for (size_t at = first / CHUNK_BYTES; at <= last / CHUNK_BYTES; at++)
        section->chunks[at] = (struct rk_section_chunk){ 0 };
    return section->records + first;
}

static size_t records_size(const struct rk_section_writer *section)
{
    return section->head.count * section->head.record_size;
}

uint64_t rk_section_size(const struct rk_section_writer *section)
{
    return section->head.count ? sizeof section->head + records_size(section) : 0;
}

/* A CRC is linear. So each bit of the checksum before a chunk flips the same bits of the checksum
 * after it, whatever the chunk holds. These are those bits. */
static uint32_t effects[CHECKSUM_BITS];

static void make_effects(void)
{
    static char zeros[CHUNK_BYTES];
    uint32_t of_none = rk_checksum(0, zeros, sizeof zeros);
    for (int bit = 0; bit < CHECKSUM_BITS; bit++)
        effects[bit] = rk_checksum(UINT32_C(1) << bit, zeros, sizeof zeros) ^ of_none;
}

static uint32_t add_chunk(uint32_t so_far, struct rk_section_chunk *chunk, const char *bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_effects);
    if (!chunk->has_checksum)
        chunk->checksum = rk_checksum(0, bytes, CHUNK_BYTES);
    chunk->has_checksum = true;
    uint32_t sum = chunk->checksum;
    for (int bit = 0; bit < CHECKSUM_BITS; bit++)
        sum ^= effects[bit] * (so_far >> bit & 1);
    return sum;
}

uint32_t rk_section_checksum(struct rk_section_writer *section, uint32_t so_far)
{
    size_t size = records_size(section), whole = size / CHUNK_BYTES;
    if (!size)
        return so_far;
    so_far = rk_checksum(so_far, &section->head, sizeof section->head);
    for (size_t at = 0; at < whole; at++)
        so_far = add_chunk(so_far, &section->chunks[at], section->records + at * CHUNK_BYTES);
    return rk_checksum(so_far, section->records + whole * CHUNK_BYTES, size % CHUNK_BYTES);
}

bool rk_stats_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    errno = ENOSPC; /* what a short write means */
    return !size || TEMP_FAILURE_RETRY(pwrite(fd, bytes, size, (off_t)offset)) == (ssize_t)size;
}

static bool write_records(const struct rk_section_writer *section, int fd, uint64_t offset,
                          size_t from, size_t to)
{
    return rk_stats_write_at(fd, section->records + from, to - from,
                             offset + sizeof section->head + from);
}

bool rk_section_write(struct rk_section_writer *section, int copy, int fd, uint64_t offset)
{
    size_t size = records_size(section), unwritten = 0;
    bool has_moved = section->offsets[copy] != offset;
    section->offsets[copy] = 0; /* and it stays so if a write fails, or there are no records */
    if (!size)
        return true;
    /* Each run of changed chunks is written when the unchanged chunk after it is reached. */
    for (size_t at = 0; at < size / CHUNK_BYTES; at++) {
        if (!has_moved && section->chunks[at].is_in_copy[copy]) {
            if (!write_records(section, fd, offset, unwritten, at * CHUNK_BYTES))
                return false;
            unwritten = (at + 1) * CHUNK_BYTES;
        }
        section->chunks[at].is_in_copy[copy] = true;
    }
    if (!write_records(section, fd, offset, unwritten, size) ||
        !rk_stats_write_at(fd, &section->head, sizeof section->head, offset))
        return false;
    section->offsets[copy] = offset;
    return true;
}
