/* The owner's side of a runtime's stats file. One thread at a time uses a handle. */
#ifndef RK_TELEMETRY_STATS_FILE_H
#define RK_TELEMETRY_STATS_FILE_H

#include <rk/stats.h>

struct rk_stats_file;

/* Claims runtime->name, in place of a dead owner's file if there is one, and publishes `runtime`
 * with no actors. -EEXIST: a live runtime has the name. -ENOSPC: no room. */
int rk_stats_file_create(const rk_runtime_stats *runtime, struct rk_stats_file **file);

/* Sets room aside so that publishing this many actors cannot fail. -ENOSPC: no room. */
int rk_stats_file_reserve(struct rk_stats_file *file, size_t actors);

/* Every later publication carries these: at most RK_EVENTS_KEPT, oldest first. */
void rk_stats_file_set_events(struct rk_stats_file *file, const rk_event *events, size_t count);

/* Publishes runtime->actors actors. Death at any point leaves these figures or the previous. */
void rk_stats_file_publish(struct rk_stats_file *file, const rk_runtime_stats *runtime,
                           const rk_actor_stats *actors);

/* Removes the file and frees the handle. Accepts NULL. */
void rk_stats_file_remove(struct rk_stats_file *file);

/* For a child just after fork(), which must not keep its parent looking alive. Async-signal-safe.
 */
void rk_stats_file_disown(struct rk_stats_file *file);

#endif
