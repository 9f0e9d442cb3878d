/* Stats files with made-up figures, in a folder of the test's own. */
#ifndef TESTS_TELEMETRY_STATS_FIXTURE_H
#define TESTS_TELEMETRY_STATS_FIXTURE_H

#include <limits.h>
#include <sys/types.h>

#include "support/paths.h"

#include "stats/stats_file.h"

/* A suite's init and fini. They point RK_STATS_DIR at a new folder, and remove it. */
void stats_folder_make(void);
void stats_folder_remove(void);

struct path stats_path(const char *name);
size_t stats_folder_entries(void);

/* Every figure differs from the others, and follows from `seed`. */
rk_runtime_stats made_up_runtime(const char *name, uint64_t actors);
rk_actor_stats made_up_actor(uint64_t seed);
rk_event made_up_event(uint64_t number);

/* One of each, for a runtime of two actors. They belong to the second: its processing time, and its
 * midi tiles. */
extern const struct details {
    rk_kernel_stats kernel;
    rk_link_stats link;
    rk_histogram_stats histogram;
    rk_pipeline_stats pipeline;
    rk_tile_stats tiles;
    rk_span span;
} made_up_details;

void add_made_up_details(struct rk_stats_file *file);
void expect_made_up_details(const rk_stats *stats);

struct rk_stats_file *publish_live(const rk_runtime_stats *runtime, const rk_actor_stats *actors);

/* Leaves the file as an owner's death would. */
void abandon(struct rk_stats_file *file);

/* A fork whose child dies with the test. */
pid_t fork_child(void);
void kill_child(pid_t child);

/* Returns rk_stats_read()'s result. `first` may be NULL. */
int read_figures(const char *name, rk_runtime_stats *runtime, rk_actor_stats *first);
rk_state state_of(const char *name);

#endif
