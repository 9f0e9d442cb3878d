/* Reading a journal's records in order, in memory that does not grow with the file. */
#ifndef RK_PERSIST_JOURNAL_SCAN_H
#define RK_PERSIST_JOURNAL_SCAN_H

#include "persist/journal/format.h"

struct rk_scan {
    int fd;
    uint64_t file_size;
    char type[RK_JOURNAL_TYPE_BYTES];
    uint32_t message_size;
    uint64_t offset;     /* of the next record; 0 if the file has no whole header */
    uint64_t number;     /* of the next entry */
    uint64_t torn_bytes; /* from `offset` on, once that is known */
    bool has_sync_marks; /* the recording at `offset` has them */

    /* While the record at `offset` is bad: where the search behind it goes on, or else 0. */
    uint64_t search_offset;
    bool is_in_hole;

    uint8_t *window;
    uint64_t window_offset;
    size_t window_size, window_capacity;
};

/* Reads the header. The descriptor stays the caller's; rk_scan_end() is owed in any case. Errors
 * call the file "it". */
int rk_scan_begin(struct rk_scan *scan, int fd);

/* -EPROTOTYPE unless its messages are these. */
int rk_scan_check_type(const struct rk_scan *scan, const char *type, uint64_t message_size);

/* 1 for a record, whose bytes last until the next call; 0 at the end; or an error. -EAGAIN, with no
 * sentence, comes after each stretch of a long search, and the next call goes on with that. */
int rk_scan_next(struct rk_scan *scan, struct rk_entry *entry);

void rk_scan_end(struct rk_scan *scan);

#endif
