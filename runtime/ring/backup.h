/* Keeping a client's records safe for a replay.
 *
 * A ring retains the records that a device has taken, until a checkpoint has their effects. A
 * client can write over those at any time, so the runtime copies them to memory of its own. The
 * device does not wait for that copy, which is why the client also seals each record with a
 * checksum. A copy that was made after the device took the record, and matches its seal, is what
 * the device read, unless the record changed in the moment between that read and the seal. */
#ifndef RK_RING_BACKUP_H
#define RK_RING_BACKUP_H

#include "ring/ring.h"

/* The client, after it has published its last `count` records. The key of a record that announces
 * params must be their rk_checksum(). */
void rk_ring_seal(const struct rk_route *route, uint32_t count);

struct rk_backup {
    struct rk_ring_view records;
    uint64_t end;        /* it has every retained record below this */
    const void *mailbox; /* the client's */
    void *params;        /* those of the latest record that announced some */
    size_t params_size;
    void *memory;
};

/* Sets `ring->backup`. The second accepts NULL. */
int rk_backup_make(struct rk_ring *ring, const void *mailbox, size_t params_size);
void rk_backup_free(struct rk_backup *backup);

enum rk_backup_result {
    RK_BACKUP_DONE,
    RK_BACKUP_BUSY,     /* it stopped early, so as not to keep its thread from other work */
    RK_BACKUP_UNSEALED, /* the client has not sealed the next record yet */
    RK_BACKUP_DAMAGED   /* only a checkpoint can now spare a replay the damaged record */
};

/* Copies what the device has taken since the last call. A record that does not match its seal
 * becomes one that rk_record_is_sound() refuses. One thread at a time. */
enum rk_backup_result rk_backup_advance(struct rk_ring *ring);

/* After the loss of the device: copies all further records too, for a replay from `first` on. */
void rk_backup_finish(struct rk_ring *ring, uint64_t first);

#endif
