#include "persist/journal/format.h"

#include "base/checksum.h"
#include "base/error.h"

enum { VERSION = 1, VERSION_AT = 8, MESSAGE_SIZE_AT = 12, TYPE_AT = 16 };
enum { SUM_AT = TYPE_AT + RK_JOURNAL_TYPE_BYTES };

static const char magic[VERSION_AT] = { 'r', 'k', '-', 'j', 'r', 'n', 'l', '\n' };

void rk_journal_make_header(uint8_t *header, const char *type, uint64_t message_size)
{
    size_t length = strlen(type);
    memset(header, 0, RK_JOURNAL_HEADER_BYTES);
    memcpy(header, magic, sizeof magic);
    rk_encode(header + VERSION_AT, VERSION, 4);
    rk_encode(header + MESSAGE_SIZE_AT, message_size, 4);
    memcpy(header + TYPE_AT, type,
           length < RK_JOURNAL_TYPE_BYTES ? length : RK_JOURNAL_TYPE_BYTES - 1);
    rk_encode(header + SUM_AT, rk_checksum(0, header, SUM_AT), 4);
}

int rk_journal_read_header(const uint8_t *header, size_t size, char *type, uint32_t *message_size)
{
    if (memcmp(header, magic, size < sizeof magic ? size : sizeof magic) != 0)
        return rk_fail(-EBADMSG, "it is not an rk journal");
    if (size < RK_JOURNAL_HEADER_BYTES)
        return 0;
    if (rk_checksum(0, header, SUM_AT) != rk_decode(header + SUM_AT, 4))
        return rk_fail(-EBADMSG, "it is damaged at offset 0, in its header");
    uint64_t version = rk_decode(header + VERSION_AT, 4);
    if (version != VERSION)
        return rk_fail(-EPROTONOSUPPORT,
                       "its format is version %llu, and rk %s reads version %d; upgrade rk",
                       (unsigned long long)version, rk_version(), VERSION);
    *message_size = (uint32_t)rk_decode(header + MESSAGE_SIZE_AT, 4);
    memcpy(type, header + TYPE_AT, RK_JOURNAL_TYPE_BYTES - 1);
    type[RK_JOURNAL_TYPE_BYTES - 1] = '\0';
    return 0;
}

static uint32_t sum_of_head(const uint8_t *record)
{
    return rk_checksum(0, record + RK_HEAD_BODY_SUM_AT, RK_HEAD_BYTES - RK_HEAD_BODY_SUM_AT);
}

static uint32_t sum_of_body(const uint8_t *record)
{
    return rk_checksum(0, record + RK_HEAD_BYTES, rk_record_size(record) - RK_HEAD_BYTES);
}

void rk_record_seal(uint8_t *record, uint64_t offset)
{
    rk_encode(record + RK_HEAD_PLACE_AT, offset, 2);
    rk_encode(record + RK_HEAD_BODY_SUM_AT, sum_of_body(record), 4);
    rk_encode(record + RK_HEAD_SUM_AT, sum_of_head(record), 4);
}

bool rk_record_has_sound_head(const uint8_t *record)
{
    uint64_t kind = rk_decode(record + RK_HEAD_KIND_AT, 1);
    return kind >= RK_ENTRY_MESSAGE && kind <= RK_ENTRY_IDLE &&
           rk_decode(record + RK_HEAD_EXTRAS_AT, 1) < 1u << RK_ENTRY_EXTRAS &&
           sum_of_head(record) == rk_decode(record + RK_HEAD_SUM_AT, 4);
}

bool rk_record_has_sound_body(const uint8_t *record)
{
    return sum_of_body(record) == rk_decode(record + RK_HEAD_BODY_SUM_AT, 4);
}

bool rk_record_read(const uint8_t *record, uint32_t message_size, struct rk_entry *entry)
{
    struct rk_reader in = { .at = record + RK_HEAD_KIND_AT, .left = RK_RECORD_OVERHEAD };
    entry->kind = (uint32_t)rk_get(&in, 1);
    uint64_t extras = rk_get(&in, 1);
    (void)rk_get(&in, 2); /* its place */
    entry->length = rk_get32(&in);
    entry->key = rk_get(&in, 8);
    entry->elapsed_ns = (int64_t)rk_get(&in, 8);
    for (int extra = 0; extra < RK_ENTRY_EXTRAS; extra++)
        entry->extras[extra] = extras >> extra & 1 ? rk_get(&in, 8) : 0;
    entry->bytes = in.at;

    if (entry->elapsed_ns < 0)
        return false;
    if (entry->kind == RK_ENTRY_MESSAGE)
        return entry->length <= message_size && (int64_t)entry->extras[RK_ENTRY_TIME] >= 0 &&
               (int64_t)entry->extras[RK_ENTRY_MAX_AGE] >= 0;
    return !extras && (entry->kind == RK_ENTRY_PARAMS || !entry->length) &&
           (entry->kind != RK_ENTRY_TICK || (int64_t)entry->key > 0);
}
