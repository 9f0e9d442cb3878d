/* A journal's bytes, as docs/architecture.md describes them. */
#ifndef RK_PERSIST_JOURNAL_FORMAT_H
#define RK_PERSIST_JOURNAL_FORMAT_H

#include <rk/journal.h>

#include "base/bytes.h"

/* Every version begins with this header. */
enum { RK_JOURNAL_TYPE_BYTES = 64, RK_JOURNAL_HEADER_BYTES = 84 };

enum rk_entry_kind {
    RK_ENTRY_MESSAGE = 1,
    RK_ENTRY_TICK, /* key is the time */
    RK_ENTRY_PARAMS,
    RK_ENTRY_START, /* no entry: a recording begins, and key is the number of its first */
    RK_ENTRY_IDLE
};

enum rk_entry_extra { RK_ENTRY_TAG, RK_ENTRY_TIME, RK_ENTRY_MAX_AGE, RK_ENTRY_EXTRAS };

/* A record is a head, the extras that are not 0, and `length` bytes. */
enum {
    RK_HEAD_SUM_AT = 0,
    RK_HEAD_BODY_SUM_AT = 4,
    RK_HEAD_KIND_AT = 8,
    RK_HEAD_EXTRAS_AT = 9,
    RK_HEAD_PLACE_AT = 10,
    RK_HEAD_LENGTH_AT = 12,
    RK_HEAD_KEY_AT = 16,
    RK_HEAD_ELAPSED_AT = 24,
    RK_HEAD_BYTES = 32,
    RK_RECORD_OVERHEAD = RK_HEAD_BYTES + 8 * RK_ENTRY_EXTRAS /* at most */
};

struct rk_entry {
    uint32_t kind, length;
    uint64_t key;
    int64_t elapsed_ns; /* since its recording began */
    uint64_t extras[RK_ENTRY_EXTRAS];
    const void *bytes;
};

void rk_journal_make_header(uint8_t *header, const char *type, uint64_t message_size);

/* `header` holds `size` bytes, which may be too few. Gives the type of its messages if not. */
int rk_journal_read_header(const uint8_t *header, size_t size, char *type, uint32_t *message_size);

/* Writes all of a record but its checksums and its last `length` bytes, and returns how much. */
static inline size_t rk_record_begin(uint8_t *record, const struct rk_entry *entry)
{
    size_t size = RK_HEAD_BYTES;
    uint32_t extras = 0;
    for (int extra = 0; extra < RK_ENTRY_EXTRAS; extra++)
        if (entry->extras[extra]) {
            rk_encode(record + size, entry->extras[extra], 8);
            extras |= 1u << extra;
            size += 8;
        }
    rk_encode(record + RK_HEAD_SUM_AT, 0, 8);
    rk_encode(record + RK_HEAD_KIND_AT, entry->kind, 1);
    rk_encode(record + RK_HEAD_EXTRAS_AT, extras, 1);
    rk_encode(record + RK_HEAD_PLACE_AT, 0, 2);
    rk_encode(record + RK_HEAD_LENGTH_AT, entry->length, 4);
    rk_encode(record + RK_HEAD_KEY_AT, entry->key, 8);
    rk_encode(record + RK_HEAD_ELAPSED_AT, (uint64_t)entry->elapsed_ns, 8);
    return size;
}

/* The whole record's, from its head. */
static inline uint64_t rk_record_size(const uint8_t *head)
{
    uint64_t extras = (uint64_t)__builtin_popcountll(rk_decode(head + RK_HEAD_EXTRAS_AT, 1));
    return RK_HEAD_BYTES + 8 * extras + rk_decode(head + RK_HEAD_LENGTH_AT, 4);
}

/* The sync mark says that all before a record was on the disk when the record was written. It is
 * the lowest bit of the record's time, and counts only if the recording's start has it too. */
static inline bool rk_record_has_sync_mark(const uint8_t *head)
{
    return head[RK_HEAD_ELAPSED_AT] & 1;
}

static inline void rk_record_set_sync_mark(uint8_t *head, bool follows_sync)
{
    head[RK_HEAD_ELAPSED_AT] = (uint8_t)((head[RK_HEAD_ELAPSED_AT] & ~1) | follows_sync);
}

/* Fills in the checksums of a record that will lie at `offset`. */
void rk_record_seal(uint8_t *record, uint64_t offset);

/* False if bytes before it were lost or doubled. */
static inline bool rk_record_is_in_place(const uint8_t *record, uint64_t offset)
{
    return rk_decode(record + RK_HEAD_PLACE_AT, 2) == (uint16_t)offset;
}

/* A sound head vouches for the record's size. */
bool rk_record_has_sound_head(const uint8_t *record);
bool rk_record_has_sound_body(const uint8_t *record);

/* False if no sender could have sent it. */
bool rk_record_read(const uint8_t *record, uint32_t message_size, struct rk_entry *entry);

#endif
