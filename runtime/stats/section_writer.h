/* One section of a stats file in its owner's memory. It tracks changes in chunks of its bytes, so
 * that records which stay the same are neither checksummed nor written again. */
#ifndef RK_STATS_SECTION_WRITER_H
#define RK_STATS_SECTION_WRITER_H

#include "stats/stats_layout.h"

/* It starts as zeros, but for the kind and the record size in `head`. */
struct rk_section_writer {
    struct rk_section_head head;
    char *records; /* those beyond head.count keep their bytes */
    size_t capacity;
    struct rk_section_chunk *chunks;
    uint64_t offsets[2]; /* where each copy has the section; 0 has all of it written again */
};

/* Makes room for `count` records. False if memory has run out. */
bool rk_section_reserve(struct rk_section_writer *section, size_t count);
void rk_section_free(struct rk_section_writer *section);

/* Returns a record for the caller to overwrite. */
void *rk_section_change(struct rk_section_writer *section, size_t index);

/* These cover the head and the records. A section without records has no bytes at all. */
uint64_t rk_section_size(const struct rk_section_writer *section);
uint32_t rk_section_checksum(struct rk_section_writer *section, uint32_t so_far);

/* Brings the section up to date in copy 0 or 1, where it starts at `offset`. Sets errno if it
 * fails. */
bool rk_section_write(struct rk_section_writer *section, int copy, int fd, uint64_t offset);

/* All of the bytes, or false with errno set. */
bool rk_stats_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

#endif
