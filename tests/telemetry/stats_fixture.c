#include "stats_fixture.h"

#include <criterion/criterion.h>
#include <dirent.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = "/tmp/rk-stats-XXXXXX";

void stats_folder_make(void)
{
    cr_assert_not_null(mkdtemp(folder));
    cr_assert_eq(setenv("RK_STATS_DIR", folder, 1), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void stats_folder_remove(void)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

struct path stats_path(const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/rk.%u.%s", folder, (unsigned)geteuid(), name);
    return path;
}

size_t stats_folder_entries(void)
{
    DIR *entries = opendir(folder);
    cr_assert_not_null(entries);
    size_t count = 0;
    while (readdir(entries))
        count++;
    closedir(entries);
    return count - 2; /* . and .. */
}

rk_runtime_stats made_up_runtime(const char *name, uint64_t actors)
{
    rk_runtime_stats runtime = { .size = sizeof runtime,
                                 .backend = RK_BACKEND_SIMD,
                                 .ready = 1,
                                 .pid = 4242,
                                 .workers = 3,
                                 .actors = actors,
                                 .collected_ns = rk_now_ns(),
                                 .uptime_ns = 5000000000,
                                 .isa = "avx2" };
    snprintf(runtime.name, sizeof runtime.name, "%s", name);
    return runtime;
}

rk_actor_stats made_up_actor(uint64_t seed)
{
    uint64_t n = seed * 100;
    rk_actor_stats actor = {
        .size = sizeof actor,
        .type = "echo",
        .backend = RK_BACKEND_SIMD,
        .shards = n + 1,
        .block = { n + 2, n + 3, n + 4, n + 5, n + 6, 0, (uint32_t)n + 7, (uint32_t)n + 8 },
        .messages_offered = n + 9,
        .messages_failed = n + 10,
        .keys = n + 11,
        .key_capacity = n + 12,
        .rate = (double)n + 13,
        .latency = { n + 14, n + 15, n + 16, n + 17, n + 18, n + 19 },
        .processing = { n + 20, n + 21, n + 22, n + 23, n + 24, n + 25 },
        .collected_ns = (int64_t)n + 26,
        .uptime_ns = (int64_t)n + 27,
        .invocations = n + 28,
        .bytes_to_device = n + 29,
        .bytes_from_device = n + 30,
        .transfer_bandwidth = (double)n + 31,
        .gpu_memory_used = n + 32,
        .host_memory_used = n + 33,
        .dropped_ring_full = n + 34,
        .dropped_table_full = n + 35,
        .dropped_expired = n + 36,
        .dropped_at_stop = n + 37,
        .dropped_other = n + 38,
        .busy_ns = n + 39,
        .busy = 0.25,
        .profiled = 1,
        .messages_fast = n + 40,
        .messages_late = n + 41,
        .clock = (int64_t)n + 42,
        .holder_kind = RK_HOLDER_ACTOR,
        .holder_port = (uint32_t)n + 43,
        .holder = "upstream",
        .has_key_in_hand = 1,
        .key_in_hand = n + 44,
        .device = "simd",
    };
    snprintf(actor.name, sizeof actor.name, "actor-%" PRIu64, seed);
    return actor;
}

rk_event made_up_event(uint64_t number)
{
    rk_event event = { .size = sizeof event,
                       .number = number,
                       .time_ns = (int64_t)number + 1000,
                       .unix_ns = (int64_t)number * 1000000000,
                       .kind = RK_EVENT_RESTART,
                       .actor = "actor-0" };
    snprintf(event.text, sizeof event.text, "mishap %" PRIu64, number);
    return event;
}

const struct details made_up_details = {
    .kernel = { sizeof(rk_kernel_stats),
                "module",
                1,
                "0000:3b:00.0",
                RK_KERNEL_COMPLETED,
                { 2, 3, 4 },
                { 5, 6, 7 },
                8,
                9,
                10,
                11,
                0.5,
                12,
                13,
                20,
                15,
                "cuda:1" },
    .link = { sizeof(rk_link_stats), RK_NO_ACTOR, 1, 2, 3, "feed", 4, 5, 6, 7 },
    .histogram = { .size = sizeof(rk_histogram_stats),
                   .samples = 9,
                   .sum_ns = 77,
                   .counts = { 2, [24] = 3 },
                   .overflow = 4 },
    .pipeline = { sizeof(rk_pipeline_stats), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
    .tiles = { sizeof(rk_tile_stats), 1, 2, 3, 4, 5, 6, 7, 8 },
    .span = { sizeof(rk_span), 2, RK_SPAN_RECEIVED, RK_BACKEND_SIMD, 1, 3, 4, 5, 6, 7 },
};

void add_made_up_details(struct rk_stats_file *file)
{
    rk_stats_file_add_kernel(file, &made_up_details.kernel);
    rk_stats_file_add_link(file, &made_up_details.link);
    rk_stats_file_add_histogram(file, 1, RK_PROCESSING, &made_up_details.histogram);
    rk_stats_file_add_pipeline(file, 1, &made_up_details.pipeline);
    rk_stats_file_add_tiles(file, 1, RK_TILE_MIDI, &made_up_details.tiles);
    rk_stats_file_add_span(file, &made_up_details.span);
}

void expect_made_up_details(const rk_stats *stats)
{
    struct details read = { { sizeof read.kernel },    { sizeof read.link },
                            { sizeof read.histogram }, { sizeof read.pipeline },
                            { sizeof read.tiles },     { sizeof read.span } };
    cr_assert_eq(rk_stats_kernel(stats, &read.kernel), 0);
    cr_assert_eq(rk_stats_link(stats, 0, &read.link), 0);
    cr_assert_eq(rk_stats_histogram(stats, 1, RK_PROCESSING, &read.histogram), 0);
    cr_assert_eq(rk_stats_pipeline(stats, 1, &read.pipeline), 0);
    cr_assert_eq(rk_stats_tiles(stats, 1, RK_TILE_MIDI, &read.tiles), 0);
    cr_assert_eq(rk_stats_span(stats, 0, &read.span), 0);
    cr_expect(read.histogram.bounds_ns[0] == 100 && read.histogram.bounds_ns[24] == 10000000000);
    memset(read.histogram.bounds_ns, 0, sizeof read.histogram.bounds_ns);
    cr_expect_arr_eq(&read, &made_up_details, sizeof read);
}

struct rk_stats_file *publish_live(const rk_runtime_stats *runtime, const rk_actor_stats *actors)
{
    struct rk_stats_file *file;
    cr_assert_eq(rk_stats_file_create(runtime, &file), 0, "%s", rk_last_error());
    cr_assert_eq(rk_stats_file_reserve(file, runtime->actors), 0, "%s", rk_last_error());
    rk_stats_file_publish(file, runtime, actors);
    return file;
}

void abandon(struct rk_stats_file *file)
{
    rk_stats_file_disown(file);
    rk_stats_file_remove(file);
}

pid_t fork_child(void)
{
    pid_t child = fork();
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    else
        cr_assert_gt(child, 0);
    return child;
}

void kill_child(pid_t child)
{
    cr_assert_eq(kill(child, SIGKILL), 0);
    cr_assert_eq(waitpid(child, NULL, 0), child);
}

int read_figures(const char *name, rk_runtime_stats *runtime, rk_actor_stats *first)
{
    rk_stats *stats;
    *runtime = (rk_runtime_stats){ .size = sizeof *runtime };
    if (first)
        *first = (rk_actor_stats){ .size = sizeof *first };
    int status = rk_stats_read(name, &stats);
    if (status == 0)
        status = rk_stats_runtime(stats, runtime);
    if (status == 0 && first && runtime->actors)
        status = rk_stats_actor(stats, 0, first);
    rk_stats_free(stats);
    return status;
}

rk_state state_of(const char *name)
{
    rk_runtime_stats runtime;
    cr_assert_eq(read_figures(name, &runtime, NULL), 0, "%s", rk_last_error());
    return runtime.state;
}
