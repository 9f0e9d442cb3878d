/* The positions of sources and sinks in their files. The engines are quiesced. */
#ifndef RK_PERSIST_SNAPSHOT_FILES_H
#define RK_PERSIST_SNAPSHOT_FILES_H

#include "persist/snapshot/access.h"
#include "persist/snapshot/match.h"

/* Reads a link's cut and, if a source or a sink has the link, its position at the same instant. */
int rk_files_read_cut(struct rk_link *link, struct rk_cut *cut, struct rk_file_position *position);

/* Gives the snapshot a descriptor of each file that a sink writes. */
int rk_files_keep_sinks(rk_runtime *runtime, rk_snapshot *snapshot);

/* The first changes nothing, and gives -ESTALE for a file that does not fit the snapshot. */
int rk_files_check(rk_runtime *runtime, const rk_snapshot *snapshot, const struct rk_match *match);
void rk_files_restore(rk_runtime *runtime, const rk_snapshot *snapshot,
                      const struct rk_match *match);

#endif
