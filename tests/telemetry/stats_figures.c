/* What a reader gets from a stats file while its owner writes, grows, stops and dies. */
#include <criterion/criterion.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stats_fixture.h"

TestSuite(stats_figures, .init = stats_folder_make, .fini = stats_folder_remove);

enum { MOST_ACTORS = 300 };

static bool same_bytes(const void *one, const void *other, size_t size)
{
    return memcmp(one, other, size) == 0;
}

/* Generation `n` has n % MOST_ACTORS actors, whose figures all follow from n. */
static void publish_generation(struct rk_stats_file *file, uint64_t generation)
{
    static rk_actor_stats actors[MOST_ACTORS];
    rk_runtime_stats runtime = made_up_runtime("busy", generation % MOST_ACTORS);
    runtime.uptime_ns = (int64_t)generation;
    for (size_t at = 0; at < runtime.actors; at++)
        actors[at] = made_up_actor(generation + at);
    if (rk_stats_file_reserve(file, runtime.actors) == 0)
        rk_stats_file_publish(file, &runtime, actors);
}

static uint64_t read_whole_generation(void)
{
    rk_stats *stats;
    rk_runtime_stats runtime = { .size = sizeof runtime };
    cr_assert_eq(rk_stats_read("busy", &stats), 0, "%s", rk_last_error());
    cr_assert_eq(rk_stats_runtime(stats, &runtime), 0);
    uint64_t generation = (uint64_t)runtime.uptime_ns;
    bool whole = runtime.actors == generation % MOST_ACTORS;
    for (size_t at = 0; whole && at < runtime.actors; at++) {
        rk_actor_stats actor = { .size = sizeof actor }, expected = made_up_actor(generation + at);
        whole =
            rk_stats_actor(stats, at, &actor) == 0 && same_bytes(&actor, &expected, sizeof actor);
    }
    rk_stats_free(stats);
    cr_assert(whole, "generation %lu is torn", (unsigned long)generation);
    return generation;
}

static struct rk_stats_file *create_busy(void)
{
    rk_runtime_stats runtime = made_up_runtime("busy", 0);
    runtime.uptime_ns = 0;
    return publish_live(&runtime, NULL);
}

static pid_t start_busy_owner(void)
{
    struct rk_stats_file *file = create_busy();
    pid_t child = fork_child();
    if (child == 0)
        for (uint64_t generation = 1;; generation++) /* until it is killed */
            publish_generation(file, generation);
    abandon(file); /* the child has the lock now */
    return child;
}

Test(stats_figures, the_runtime_reads_back_as_published)
{
    rk_runtime_stats runtime = made_up_runtime("pipe line", 0), read;
    runtime.state = RK_DEGRADED;
    snprintf(runtime.device, sizeof runtime.device, "a GPU");
    snprintf(runtime.residency, sizeof runtime.residency, "event-driven");
    snprintf(runtime.notes, sizeof runtime.notes, "no NUMA");
    memset(runtime.fallback, 'x', sizeof runtime.fallback - 1);
    umask(0277);
    struct rk_stats_file *file = publish_live(&runtime, NULL);
    cr_assert_eq(read_figures("pipe line", &read, NULL), 0);
    cr_assert_arr_eq(&read, &runtime, sizeof read);

    struct stat status;
    cr_assert_eq(stat(stats_path("pipe line").text, &status), 0);
    cr_assert_eq(status.st_mode & 0777, 0600);
    rk_stats_file_remove(file);
    cr_assert_eq(read_figures("pipe line", &read, NULL), -ENOENT);
    cr_assert_eq(stats_folder_entries(), 0);
}

Test(stats_figures, every_actor_reads_back_as_the_file_grows)
{
    struct rk_stats_file *file = create_busy();
    for (uint64_t generation = 1; generation < MOST_ACTORS + 10; generation++) {
        cr_assert_eq(rk_stats_file_reserve(file, generation % MOST_ACTORS), 0);
        cr_assert_eq(read_whole_generation(), generation - 1);
        publish_generation(file, generation);
    }
    struct stat status;
    cr_assert_eq(stat(stats_path("busy").text, &status), 0);
    cr_expect_lt(status.st_blocks * 512, status.st_size * 2 / 3, "outgrown room is still held");
    rk_stats_file_remove(file);
}

Test(stats_figures, a_reader_never_sees_a_mixture, .timeout = 100)
{
    pid_t owner = start_busy_owner();
    uint64_t last = 0;
    for (int changes = 0; changes < 100;) {
        uint64_t generation = read_whole_generation();
        cr_assert_geq(generation, last);
        changes += generation > last;
        last = generation;
    }
    kill_child(owner);
}

Test(stats_figures, the_last_figures_outlive_kill_9_at_any_point)
{
    for (int round = 0; round < 60; round++) {
        pid_t owner = start_busy_owner();
        usleep(round * 170);
        uint64_t seen_alive = read_whole_generation();
        cr_assert_eq(state_of("busy"), RK_RUNNING);
        kill_child(owner);
        cr_assert_geq(read_whole_generation(), seen_alive);
        cr_assert_eq(state_of("busy"), RK_DEAD);
    }
}

Test(stats_figures, silence_is_a_stall_only_while_work_waits)
{
    rk_runtime_stats runtime = made_up_runtime("quiet", 1), read;
    rk_actor_stats actor = made_up_actor(1), read_actor;
    runtime.collected_ns -= 2100000000;
    struct rk_stats_file *file = publish_live(&runtime, &actor);
    cr_assert_eq(state_of("quiet"), RK_RUNNING);

    actor.block.input_queue_depth = 1;
    rk_stats_file_publish(file, &runtime, &actor);
    cr_assert_eq(read_figures("quiet", &read, &read_actor), 0);
    cr_assert_eq(read.state, RK_STALLED);
    cr_assert_eq(read_actor.state, RK_ACTOR_STALLED);

    actor.state = RK_ACTOR_PAUSED;
    rk_stats_file_publish(file, &runtime, &actor);
    cr_assert_eq(state_of("quiet"), RK_RUNNING);

    actor.state = RK_ACTOR_RUNNING;
    runtime.collected_ns = INT64_MAX; /* fresh however slowly this test runs */
    rk_stats_file_publish(file, &runtime, &actor);
    cr_assert_eq(state_of("quiet"), RK_RUNNING);
    rk_stats_file_remove(file);
}

Test(stats_figures, without_room_calls_fail_and_nothing_is_lost)
{
    struct rk_stats_file *file = create_busy(), *other;
    publish_generation(file, 3);
    struct rlimit usual;
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1000, usual.rlim_max }), 0);
    rk_runtime_stats runtime = made_up_runtime("other", 0);
    int grown = rk_stats_file_reserve(file, 100), created = rk_stats_file_create(&runtime, &other);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &usual), 0);

    cr_assert_eq(grown, -ENOSPC);
    cr_assert_eq(created, -ENOSPC);
    cr_assert_not_null(strstr(rk_last_error(), "no room"));
    cr_assert_eq(stats_folder_entries(), 1);
    cr_assert_eq(read_whole_generation(), 3);
    publish_generation(file, 4);
    cr_assert_eq(read_whole_generation(), 4);
    rk_stats_file_remove(file);
}

Test(stats_figures, details_read_back_and_belong_to_one_publication)
{
    rk_runtime_stats runtime = made_up_runtime("busy", 2);
    rk_actor_stats actors[] = { made_up_actor(0), made_up_actor(1) };
    struct rk_stats_file *file = publish_live(&runtime, actors);
    add_made_up_details(file);
    rk_stats_file_publish(file, &runtime, actors);

    rk_stats *stats;
    struct details other = made_up_details;
    cr_assert_eq(rk_stats_read("busy", &stats), 0, "%s", rk_last_error());
    expect_made_up_details(stats);
    cr_expect(!rk_stats_histogram(stats, 1, RK_SEND_TO_RECEIVE, &other.histogram) &&
              !other.histogram.samples);
    cr_expect(!rk_stats_tiles(stats, 0, RK_TILE_MIDI, &other.tiles) && !other.tiles.count);
    cr_expect(!rk_stats_pipeline(stats, 0, &other.pipeline) && isnan(other.pipeline.total_ns));
    cr_expect_eq(rk_stats_histogram(stats, 2, RK_PROCESSING, &other.histogram), -EINVAL);
    cr_expect_eq(rk_stats_histogram(stats, 1, (rk_measure)2, &other.histogram), -EINVAL);
    cr_expect_eq(rk_stats_tiles(stats, 1, (rk_tile_level)3, &other.tiles), -EINVAL);
    cr_expect_eq(rk_stats_link(stats, 1, &other.link), -EINVAL);
    cr_expect_eq(rk_stats_span(stats, 1, &other.span), -EINVAL);
    cr_expect_eq(rk_stats_span(NULL, 0, &other.span), -EINVAL);
    rk_stats_free(stats);

    rk_stats_file_publish(file, &runtime, actors);
    cr_assert_eq(read_figures("busy", &runtime, NULL), 0);
    cr_expect(runtime.links == 0 && runtime.spans == 0);
    rk_stats_file_remove(file);
}

static rk_runtime_stats publish_many_links(struct rk_stats_file *file)
{
    rk_runtime_stats runtime;
    for (int at = 0; at < 1000; at++)
        rk_stats_file_add_link(file, &made_up_details.link);
    publish_generation(file, 2);
    cr_assert_eq(read_figures("busy", &runtime, NULL), 0);
    return runtime;
}

Test(stats_figures, details_that_find_no_room_are_left_out_with_a_note)
{
    struct rk_stats_file *file = create_busy();
    struct stat status;
    struct rlimit usual;
    cr_assert(!stat(stats_path("busy").text, &status) && !getrlimit(RLIMIT_FSIZE, &usual));
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ status.st_size, usual.rlim_max }), 0);
    rk_runtime_stats cramped = publish_many_links(file);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &usual), 0);
    cr_expect(cramped.actors == 2 && cramped.links == 0 && strstr(cramped.notes, "no room"));
    rk_runtime_stats roomy = publish_many_links(file);
    cr_expect(roomy.links == 1000 && !*roomy.notes);
    rk_stats_file_remove(file);
}

Test(stats_figures, a_kernel_does_not_outlive_its_process)
{
    struct rk_stats_file *file = create_busy();
    rk_kernel_stats kernel = made_up_details.kernel;
    kernel.status = RK_KERNEL_RUNNING;
    rk_stats_file_add_kernel(file, &kernel);
    publish_generation(file, 1);
    abandon(file);
    rk_stats *stats;
    cr_assert_eq(rk_stats_read("busy", &stats), 0);
    cr_expect(rk_stats_kernel(stats, &kernel) == 0 && kernel.status == RK_KERNEL_FAILED);
    rk_stats_free(stats);
}

Test(stats_figures, the_owner_mends_a_truncated_file)
{
    struct rk_stats_file *file = create_busy();
    rk_runtime_stats read;
    cr_assert_eq(truncate(stats_path("busy").text, 0), 0);
    cr_assert_eq(read_figures("busy", &read, NULL), -EBADMSG);
    publish_generation(file, 5);
    cr_assert_eq(read_whole_generation(), 5);
    rk_stats_file_remove(file);
}

Test(stats_figures, bad_arguments_are_refused)
{
    struct rk_stats_file *file = create_busy();
    rk_stats *stats;
    cr_assert_eq(rk_stats_read("../busy", &stats), -EINVAL);
    cr_assert_eq(rk_stats_read("", &stats), -EINVAL);
    cr_assert_eq(rk_stats_read("busy", &stats), 0);
    cr_assert_eq(rk_stats_actor(stats, 0, &(rk_actor_stats){ sizeof(rk_actor_stats) }), -EINVAL);
    cr_assert_eq(rk_stats_runtime(stats, &(rk_runtime_stats){ 0 }), -EINVAL);
    rk_stats_free(stats);
    rk_stats_file_remove(file);
}
