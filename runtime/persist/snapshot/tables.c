#include "persist/snapshot/tables.h"

#include <stdlib.h>

#include "base/pages.h"
#include "engine/table_layout.h"

/* Below the second, a copy takes a few milliseconds, and a fork would save little. */
enum { CHUNK_BYTES = 1 << 20, DEFERRED_BYTES = 16 << 20 };

/* A table's stack of free rows, its stack of listed rows, and its rows. */
enum { FREED, LISTED, ROWS, PARTS };

struct deferred {
    size_t offset; /* in the body without the deferred tables */
    struct rk_memory memory;
    struct rk_table table; /* in that memory */
    bool has_stamps;
};

/* Where a table's bytes come from: an engine, a frozen copy, or else the host's memory. */
struct supply {
    struct rk_engine *engine;
    const struct rk_frozen *frozen;
    int64_t deadline_ns; /* for each read of a frozen copy */
    struct rk_patience interrupts;
};

static struct iovec part_of(const struct rk_table *table, int part)
{
    const size_t each = sizeof *table->free_rows;
    return part == FREED    ? (struct iovec){ table->free_rows, table->freed * each }
           : part == LISTED ? (struct iovec){ table->free_rows + table->capacity - table->listed,
                                              table->listed * each }
                            : (struct iovec){ table->rows, table->used * table->row_size };
}

/* A host copy, to free(); NULL if `status` is, or becomes, an error. */
static void *fetch(const struct supply *supply, struct iovec part, int *status)
{
    struct rk_patience patience = supply->interrupts;
    void *copy = *status ? NULL : calloc(RK_MAX(part.iov_len, 1), 1);
    if (!*status && !copy)
        *status = rk_fail(-ENOMEM, "out of memory for a snapshot");
    if (!copy || !part.iov_len)
        return copy;
    patience.until = rk_patience_of(supply->deadline_ns).until;
    if (supply->engine)
        *status = supply->engine->ops->download(supply->engine, copy, part.iov_base, part.iov_len);
    else if (supply->frozen)
        *status = rk_frozen_read(supply->frozen, copy, part.iov_len, patience);
    else
        memcpy(copy, part.iov_base, part.iov_len);
    if (!*status)
        return copy;
    free(copy);
    return NULL;
}

int rk_tables_save_bytes(struct rk_engine *engine, const void *native, size_t size,
                         struct rk_writer *out)
{
    int status = 0;
    void *copy = fetch(&(struct supply){ engine }, (struct iovec){ (void *)native, size }, &status);
    if (copy)
        rk_put_bytes(out, copy, size);
    free(copy);
    return status;
}

static int save_stacks(const struct supply *supply, const struct rk_table *table,
                       struct rk_writer *out)
{
    int status = 0;
    uint32_t *freed = fetch(supply, part_of(table, FREED), &status);
    uint32_t *listed = fetch(supply, part_of(table, LISTED), &status);
    for (uint32_t at = 0; freed && at < table->freed; at++)
        rk_put(out, freed[at], 4);
    for (uint32_t at = table->listed; listed && at-- > 0;)
        rk_put(out, listed[at], 4);
    free(freed);
    free(listed);
    return status;
}

static struct rk_saved_row row_at(const struct rk_table *table, uint32_t index, bool has_stamps)
{
    const struct rk_row *row = rk_table_row(table, index);
    if (rk_row_is_live(row))
        return (struct rk_saved_row){ has_stamps ? RK_SAVED_STAMPED : RK_SAVED_LIVE,
                                      row->key,
                                      rk_row_time(row),
                                      rk_table_state(table, index),
                                      has_stamps ? *rk_row_stamp(table, index) : 0,
                                      table->has_timers ? *rk_row_timer(table, index) : 0 };
    return (struct rk_saved_row){ .kind = row->touched == RK_ROW_FREE ? RK_SAVED_FREE
                                                                      : RK_SAVED_FORGOTTEN,
                                  .key = row->key };
}

/* The rows go by chunks, so that a large table is not in host memory twice. */
static int save_table(const struct supply *supply, const struct rk_table *table, bool has_stamps,
                      struct rk_writer *out)
{
    struct rk_table chunk = *table;
    const uint32_t most = (uint32_t)RK_MAX(CHUNK_BYTES / table->row_size, 1);
    int status = save_stacks(supply, table, out);
    for (uint32_t first = 0; !status && first < table->used; first += most) {
        const uint32_t count = RK_MIN(most, table->used - first);
        chunk.rows = fetch(
            supply, (struct iovec){ rk_table_row(table, first), count * table->row_size }, &status);
        for (uint32_t at = 0; chunk.rows && at < count; at++) {
            const struct rk_saved_row row = row_at(&chunk, at, has_stamps);
            rk_image_put_row(out, &row, table->state_size);
        }
        free(chunk.rows);
    }
    return status;
}

/* Zeroed for a table that only a device has. */
static struct rk_memory on_host(const struct rk_shard *shard)
{
    return shard->mirror.bytes == shard->memory.bytes ? shard->mirror
           : shard->mirror.bytes                      ? (struct rk_memory){ 0 }
                                                      : shard->memory;
}

struct rk_tables rk_tables_begin(const rk_runtime *runtime)
{
    size_t bytes = 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (uint32_t at = 0; at < runtime->actors[id]->spreader.shards; at++) {
            const struct rk_shard *shard = &runtime->actors[id]->shards[at];
            bytes += on_host(shard).host ? part_of(&shard->view.table, ROWS).iov_len : 0;
        }
    return (struct rk_tables){ .defers = bytes >= DEFERRED_BYTES };
}

int rk_tables_save(struct rk_tables *tables, struct rk_engine *engine, const struct rk_shard *shard,
                   struct rk_writer *out)
{
    struct deferred deferred = { out->size, on_host(shard), shard->view.table,
                                 rk_shard_evicts(&shard->view) };
    if (!tables->defers || !deferred.memory.host)
        return save_table(&(struct supply){ engine }, &deferred.table, deferred.has_stamps, out);
    deferred.table =
        rk_table_at(deferred.table, (char *)deferred.memory.host + shard->table_offset);
    rk_put_bytes(&tables->deferred, &deferred, sizeof deferred);
    out->out_of_memory |= tables->deferred.out_of_memory;
    return 0;
}

static const struct deferred *list_deferred(const struct rk_tables *tables, size_t *count)
{
    *count = tables->deferred.size / sizeof(struct deferred);
    return (const void *)tables->deferred.bytes;
}

static int put_in(const struct rk_tables *tables, const struct supply *supply,
                  struct rk_writer *body)
{
    size_t count, copied = 0;
    const struct deferred *all = list_deferred(tables, &count);
    struct rk_writer whole = { .out_of_memory = body->out_of_memory };
    int status = 0;
    for (const struct deferred *next = all; !status && next < all + count; next++) {
        rk_put_bytes(&whole, body->bytes + copied, next->offset - copied);
        copied = next->offset;
        status = save_table(supply, &next->table, next->has_stamps, &whole);
    }
    rk_put_bytes(&whole, body->bytes + copied, body->size - copied);
    free(body->bytes);
    *body = whole;
    return status;
}

int rk_tables_freeze(struct rk_tables *tables, struct rk_writer *body)
{
    size_t count;
    const struct deferred *all = list_deferred(tables, &count);
    if (!count)
        return 0;
    struct iovec *parts = calloc(count * PARTS, sizeof *parts);
    bool is_frozen = parts;
    for (size_t at = 0; parts && at < count * PARTS; at++)
        parts[at] = part_of(&all[at / PARTS].table, (int)(at % PARTS));
    for (size_t at = 0; is_frozen && at < count; at++)
        is_frozen = !rk_pages_bequeath(all[at].memory.host, all[at].memory.bytes, true);
    is_frozen = is_frozen && rk_frozen_open(&tables->frozen, parts, count * PARTS);
    for (size_t at = 0; at < count; at++) /* a later child would only get more than it needs */
        (void)rk_pages_bequeath(all[at].memory.host, all[at].memory.bytes, false);
    free(parts);
    return is_frozen ? 0 : put_in(tables, &(struct supply){ 0 }, body);
}

int rk_tables_put_in(struct rk_tables *tables, struct rk_writer *body, int64_t deadline_ns,
                     struct rk_patience interrupts)
{
    const struct supply supply = { NULL, &tables->frozen, deadline_ns, interrupts };
    return tables->frozen.child > 0 ? put_in(tables, &supply, body) : 0;
}

void rk_tables_end(struct rk_tables *tables)
{
    if (tables->frozen.child > 0)
        rk_frozen_close(&tables->frozen);
    free(tables->deferred.bytes);
}
