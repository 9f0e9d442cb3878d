#ifndef RK_PERSIST_SNAPSHOT_RESTORE_H
#define RK_PERSIST_SNAPSHOT_RESTORE_H

#include <rk/snapshot.h>

/* rk_restore() for the library's own use, which a snapshot folder does not refuse. */
int rk_restore_runtime(rk_runtime *runtime, const rk_snapshot *snapshot);

#endif
