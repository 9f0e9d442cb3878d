/* The owner's side of a runtime's stats file. One thread at a time uses a handle. */
#ifndef RK_STATS_STATS_FILE_H
#define RK_STATS_STATS_FILE_H

#include <rk/stats.h>
#include <stdbool.h>

struct rk_stats_file;

/* Claims runtime->name, in place of a dead owner's file if there is one, and publishes `runtime`
 * with no actors. -EEXIST: a live runtime has the name. -ENOSPC: no room. */
int rk_stats_file_create(const rk_runtime_stats *runtime, struct rk_stats_file **file);

/* Sets room aside so that publishing this many actors cannot fail. -ENOSPC: no room. */
int rk_stats_file_reserve(struct rk_stats_file *file, size_t actors);

/* Every later publication carries these: at most RK_EVENTS_KEPT, oldest first. */
void rk_stats_file_set_events(struct rk_stats_file *file, const rk_event *events, size_t count);

/* Only the next publication carries these. Those that name an actor come in rising order of actor,
 * then of measure or level. If there is no room for them all it carries none, and a note. */
void rk_stats_file_add_kernel(struct rk_stats_file *file, const rk_kernel_stats *kernel);
void rk_stats_file_add_link(struct rk_stats_file *file, const rk_link_stats *link);
void rk_stats_file_add_histogram(struct rk_stats_file *file, uint32_t actor, rk_measure measure,
                                 const rk_histogram_stats *histogram);
void rk_stats_file_add_pipeline(struct rk_stats_file *file, uint32_t actor,
                                const rk_pipeline_stats *pipeline);
void rk_stats_file_add_tiles(struct rk_stats_file *file, uint32_t actor, rk_tile_level level,
                             const rk_tile_stats *tiles);
void rk_stats_file_add_span(struct rk_stats_file *file, const rk_span *span);

/* Marks the end of an actor's links, histograms, pipeline and tiles, so that they can be kept. */
void rk_stats_file_end_actor(struct rk_stats_file *file, uint32_t actor);

/* In place of adding those again: the next publication has them, and the actor's own record, as the
 * last one had. That one must have ended or kept this actor. False if they have to be added after
 * all, as when the actors before it now have more records or fewer. */
bool rk_stats_file_keep_actor(struct rk_stats_file *file, uint32_t actor);

/* Publishes runtime->actors actors. Death at any point leaves these figures or the previous. */
void rk_stats_file_publish(struct rk_stats_file *file, const rk_runtime_stats *runtime,
                           const rk_actor_stats *actors);

/* Removes the file and frees the handle. Accepts NULL. */
void rk_stats_file_remove(struct rk_stats_file *file);

/* For a forked child, which must not keep its parent looking alive. Async-signal-safe. */
void rk_stats_file_disown(struct rk_stats_file *file);

#endif
