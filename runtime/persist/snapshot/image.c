/* The bytes of a table's row and of a ring's record. */
#include "persist/snapshot/image.h"

void rk_image_put_row(struct rk_writer *out, const struct rk_saved_row *row, uint32_t state_size)
{
    rk_put(out, row->kind + (row->timer ? RK_SAVED_HAS_TIMER : 0), 1);
    if (row->timer)
        rk_put(out, (uint64_t)row->timer, 8);
    if (row->kind != RK_SAVED_FREE)
        rk_put(out, row->key, 8);
    if (row->kind == RK_SAVED_STAMPED)
        rk_put(out, row->stamp, 8);
    if (row->state) {
        rk_put(out, (uint64_t)row->time, 8);
        rk_put_bytes(out, row->state, state_size);
    }
}

struct rk_saved_row rk_image_get_row(struct rk_reader *in, uint32_t state_size)
{
    struct rk_saved_row row = { .kind = (uint32_t)rk_get(in, 1) };
    if (row.kind & RK_SAVED_HAS_TIMER) {
        row.kind -= RK_SAVED_HAS_TIMER;
        row.timer = (int64_t)rk_get(in, 8);
    }
    if (row.kind != RK_SAVED_FREE)
        row.key = rk_get(in, 8);
    if (row.kind == RK_SAVED_STAMPED)
        row.stamp = rk_get(in, 8);
    if (row.kind == RK_SAVED_LIVE || row.kind == RK_SAVED_STAMPED) {
        row.time = (int64_t)rk_get(in, 8);
        row.state = rk_get_bytes(in, state_size);
    }
    return row;
}

static bool has_payload(const struct rk_saved_record *record)
{
    return record->kind == RK_SAVED_MESSAGE || record->kind == RK_SAVED_PARAMS;
}

void rk_image_put_record(struct rk_writer *out, const struct rk_saved_record *record)
{
    rk_put(out, record->kind, 1);
    rk_put(out, record->flags, 1);
    rk_put(out, record->origin, 2);
    rk_put(out, record->length, 4);
    rk_put(out, record->key, 8);
    if (record->flags & RK_SAVED_TAG)
        rk_put(out, record->tag, 8);
    if (record->flags & RK_SAVED_TIME)
        rk_put(out, (uint64_t)record->time, 8);
    if (record->flags & RK_SAVED_DEADLINE)
        rk_put(out, (uint64_t)record->deadline, 8);
    if (has_payload(record))
        rk_put_bytes(out, record->payload, record->length);
}

void rk_image_add_flags(uint8_t *record, uint32_t flags)
{
    record[1] |= (uint8_t)flags;
}

struct rk_saved_record rk_image_get_record(struct rk_reader *in)
{
    struct rk_saved_record record = { .kind = (uint32_t)rk_get(in, 1) };
    record.flags = (uint32_t)rk_get(in, 1);
    record.origin = (uint32_t)rk_get(in, 2);
    record.length = rk_get32(in);
    record.key = rk_get(in, 8);
    record.tag = record.flags & RK_SAVED_TAG ? rk_get(in, 8) : 0;
    record.time = record.flags & RK_SAVED_TIME ? (int64_t)rk_get(in, 8) : 0;
    record.deadline = record.flags & RK_SAVED_DEADLINE ? (int64_t)rk_get(in, 8) : 0;
    record.payload = has_payload(&record) ? rk_get_bytes(in, record.length) : NULL;
    return record;
}
