#ifndef RK_PERSIST_SNAPSHOT_FILE_H
#define RK_PERSIST_SNAPSHOT_FILE_H

#include "persist/snapshot/image.h"

/* Every version begins with this header and ends with the checksum, so that damage is never taken
 * for a later format. */
enum { RK_SNAPSHOT_HEADER_BYTES = 24, RK_SNAPSHOT_CHECKSUM_BYTES = 4 };

/* Takes over a whole file's `bytes`, which are from malloc(), even if it fails. */
int rk_snapshot_decode(uint8_t *bytes, size_t size, rk_snapshot **decoded);

/* The two steps of rk_snapshot_save(). */
int rk_snapshot_sync_sinks(const rk_snapshot *snapshot, const char *path);
int rk_snapshot_save_alone(const rk_snapshot *snapshot, const char *path, const void *note,
                           size_t note_size);

#endif
