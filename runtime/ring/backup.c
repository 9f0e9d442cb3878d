#include "ring/backup.h"

#include <errno.h>
#include <stdlib.h>

#include "base/checksum.h"

enum { MOST_BYTES_AT_ONCE = 256 << 10 };

static uint32_t *seal_at(const struct rk_ring_view *ring, uint64_t position)
{
    return (uint32_t *)rk_extra_at(ring, RK_EXTRA_COUNT, 0) + rk_slot(ring, position);
}

static uint32_t checksum_record(const struct rk_ring_view *ring, uint64_t position)
{
    const rk_envelope record = ring->envelopes[rk_slot(ring, position)];
    uint64_t words[3 + RK_EXTRA_COUNT] = { position, record.key,
                                           (uint64_t)record.length << 32 | record.mark };
    size_t count = 3;
    for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
        if (record.mark & RK_HAS(extra))
            words[count++] = *rk_extra_at(ring, extra, position);
    return rk_checksum(rk_checksum(0, words, count * sizeof *words), rk_payload(ring, position),
                       RK_MIN(rk_payload_length(record), ring->stride));
}

/* The low half of a position, under a hash that a stray write is unlikely to match. It is never
 * all zeros. */
static uint64_t sealed_word(uint64_t end)
{
    return rk_hash(end | ~(uint64_t)UINT32_MAX) << 32 | (uint32_t)end;
}

void rk_ring_seal(const struct rk_route *route, uint32_t count)
{
    const struct rk_ring_view *ring = &route->ring;
    for (uint64_t position = route->tail - count; position != route->tail; position++)
        *seal_at(ring, position) = checksum_record(ring, position);
    /* Pairs with the acquire in is_sealed(). */
    rk_store_release(&rk_ring_head_of(ring)->sealed, sealed_word(route->tail));
}

/* If the word that says so is damaged, no record is trusted without a seal. */
static bool is_sealed(const struct rk_ring_view *ring, uint64_t position)
{
    const uint64_t word = rk_load_acquire(&rk_ring_head_of(ring)->sealed); /* see rk_ring_seal() */
    return word != sealed_word(word) || (int32_t)((uint32_t)word - (uint32_t)position) > 0;
}

int rk_backup_make(struct rk_ring *ring, const void *mailbox, size_t params_size)
{
    const size_t bytes = rk_ring_bytes(ring->shape);
    struct rk_backup *backup = malloc(sizeof *backup);
    char *memory = calloc(1, bytes + params_size);
    if (!backup || !memory) {
        free(backup);
        free(memory);
        return -ENOMEM;
    }
    *backup = (struct rk_backup){ .records = rk_ring_view_at(ring, memory),
                                  .end = RK_FIRST_POSITION,
                                  .mailbox = mailbox,
                                  .params = memory + bytes,
                                  .params_size = params_size,
                                  .memory = memory };
    rk_ring_head_of(&ring->host)->sealed = sealed_word(RK_FIRST_POSITION);
    ring->backup = backup;
    return 0;
}

void rk_backup_free(struct rk_backup *backup)
{
    if (backup)
        free(backup->memory);
    free(backup);
}

/* The first check keeps a made-up record from spoiling the params of a good one. The second is of
 * what no client can change any more. */
static bool copy_params(struct rk_backup *backup, uint64_t checksum)
{
    if (rk_checksum(0, backup->mailbox, backup->params_size) != checksum)
        return false;
    memcpy(backup->params, backup->mailbox, backup->params_size);
    return rk_checksum(0, backup->params, backup->params_size) == checksum;
}

/* Copies the next record, and returns whether it is intact. One without a seal has to be believed:
 * its client is still sending it, or died doing so. */
static bool copy_next(struct rk_ring *ring)
{
    struct rk_backup *backup = ring->backup;
    const uint64_t position = backup->end++;
    const bool has_seal = is_sealed(&ring->host, position);
    rk_envelope *record = backup->records.envelopes + rk_slot(&backup->records, position);
    rk_ring_copy_records(&backup->records, &ring->host, position, position + 1);
    bool is_intact = !has_seal || rk_load_relaxed(seal_at(&ring->host, position)) ==
                                      checksum_record(&backup->records, position);
    if (is_intact && (record->mark & RK_MARK_KIND) == RK_RECORD_PARAMS)
        is_intact = copy_params(backup, record->key);
    if (!is_intact) /* a replay refuses an end that comes from a client */
        record->mark = RK_RECORD_END | rk_lap_stamp(&backup->records, position);
    return is_intact;
}

static void skip_to(struct rk_backup *backup, uint64_t position)
{
    if ((int64_t)(position - backup->end) > 0)
        backup->end = position;
}

enum rk_backup_result rk_backup_advance(struct rk_ring *ring)
{
    struct rk_backup *backup = ring->backup;
    const uint64_t released =
        rk_load_relaxed(ring->host.consumed); /* the caller's lock guards it */
    const uint64_t taken = rk_ring_consumed(ring);
    skip_to(backup, released);
    for (size_t bytes = 0; rk_records_between(backup->end, taken);
         bytes += sizeof(rk_envelope) + ring->host.stride) {
        if (bytes >= MOST_BYTES_AT_ONCE)
            return RK_BACKUP_BUSY;
        if (!is_sealed(&ring->host, backup->end))
            return RK_BACKUP_UNSEALED;
        if (backup->end - released > ring->host.mask || !copy_next(ring))
            return RK_BACKUP_DAMAGED;
    }
    return RK_BACKUP_DONE;
}

void rk_backup_finish(struct rk_ring *ring, uint64_t first)
{
    struct rk_backup *backup = ring->backup;
    skip_to(backup, first);
    while (backup->end - first <= ring->host.mask && rk_ring_has_stamp(&ring->host, backup->end))
        (void)copy_next(ring); /* the replay finds any damage */
}
