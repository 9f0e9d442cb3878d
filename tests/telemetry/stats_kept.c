/* Stats files in which most actors' records are kept from one publication to the next. */
#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#include "stats/stats_sections.h"
#include "stats_fixture.h"

TestSuite(stats_kept, .init = stats_folder_make, .fini = stats_folder_remove);

/* One actor changes in each generation, and the stride takes it to a distant part of the file. */
enum { ACTORS = 600, STRIDE = 137 };

/* The generation in which the actor last changed, or 0. */
static uint64_t last_change(uint32_t actor, uint64_t generation)
{
    uint64_t turn = (uint64_t)actor * STRIDE % ACTORS;
    return generation < turn ? 0 : generation - (generation - turn) % ACTORS;
}

/* It comes and goes, which moves the records of all later actors. */
static bool has_histogram(uint32_t actor, uint64_t seed)
{
    return actor % 5 || seed % 7 > 2;
}

/* A new event now and then moves every later section. */
static void add_events(struct rk_stats_file *file, uint64_t generation)
{
    rk_event events[RK_EVENTS_KEPT];
    size_t count = generation / 20 < RK_EVENTS_KEPT ? generation / 20 : RK_EVENTS_KEPT;
    for (size_t at = 0; at < count; at++)
        events[at] = made_up_event(at);
    rk_stats_file_set_events(file, events, count);
}

static void publish_generation(struct rk_stats_file *file, uint64_t generation)
{
    static rk_actor_stats actors[ACTORS];
    rk_runtime_stats runtime = made_up_runtime("kept", ACTORS);
    runtime.uptime_ns = (int64_t)generation;
    runtime.collected_ns = 0; /* so that a reader leaves the actors' times alone */
    for (uint32_t at = 0; at < ACTORS; at++) {
        uint64_t seed = last_change(at, generation);
        if (seed != generation && rk_stats_file_keep_actor(file, at))
            continue;
        actors[at] = made_up_actor(seed + at);
        if (has_histogram(at, seed))
            rk_stats_file_add_histogram(file, at, RK_PROCESSING,
                                        &(rk_histogram_stats){ .sum_ns = seed + at + 1 });
        rk_stats_file_end_actor(file, at);
    }
    add_events(file, generation);
    rk_stats_file_publish(file, &runtime, actors);
}

static struct rk_stats_file *create_file(void)
{
    rk_runtime_stats runtime = made_up_runtime("kept", 0);
    struct rk_stats_file *file = publish_live(&runtime, NULL);
    cr_assert_eq(rk_stats_file_reserve(file, ACTORS), 0);
    publish_generation(file, 0);
    return file;
}

static bool is_right(const rk_stats *stats, uint32_t at, uint64_t seed)
{
    rk_actor_stats actor = { .size = sizeof actor }, expected = made_up_actor(seed + at);
    rk_histogram_stats histogram = { .size = sizeof histogram };
    return rk_stats_actor(stats, at, &actor) == 0 &&
           memcmp((const void *)&actor, (const void *)&expected, sizeof actor) == 0 &&
           rk_stats_histogram(stats, at, RK_PROCESSING, &histogram) == 0 &&
           histogram.sum_ns == (has_histogram(at, seed) ? seed + at + 1 : 0);
}

/* Adds the number of records that were kept to `kept`, unless that is NULL. */
static uint64_t read_whole_generation(uint64_t *kept)
{
    rk_stats *stats;
    cr_assert_eq(rk_stats_read("kept", &stats), 0, "%s", rk_last_error());
    uint64_t generation = (uint64_t)stats->runtime.uptime_ns;
    for (uint32_t at = 0; at < ACTORS; at++)
        if (!is_right(stats, at, last_change(at, generation)))
            cr_assert_fail("actor %u is wrong in generation %lu", at, (unsigned long)generation);
    if (kept)
        *kept += stats->idle_actors;
    rk_stats_free(stats);
    return generation;
}

Test(stats_kept, every_publication_reads_back_while_records_and_sections_move)
{
    enum { GENERATIONS = ACTORS + 50 };
    struct rk_stats_file *file = create_file();
    uint64_t kept = 0;
    for (uint64_t generation = 1; generation <= GENERATIONS; generation++) {
        publish_generation(file, generation);
        cr_assert_eq(read_whole_generation(&kept), generation);
    }
    cr_assert_gt(kept, GENERATIONS * ACTORS / 2);
    rk_stats_file_remove(file);
}

Test(stats_kept, the_file_is_whole_after_kill_9_at_any_point)
{
    for (int round = 0; round < 40; round++) {
        struct rk_stats_file *file = create_file();
        pid_t owner = fork_child();
        if (owner == 0)
            for (uint64_t generation = 1;; generation++) /* until it is killed */
                publish_generation(file, generation);
        abandon(file);
        uint64_t seen_alive = 0;
        while (seen_alive < 3) /* both copies have been written in part by then */
            seen_alive = read_whole_generation(NULL);
        usleep(round * 30);
        kill_child(owner);
        cr_assert_geq(read_whole_generation(NULL), seen_alive);
    }
}

Test(stats_kept, both_copies_are_mended_after_a_truncation)
{
    struct rk_stats_file *file = create_file();
    for (uint64_t generation = 1; generation < 19; generation++) {
        if (generation % 5 == 0)
            cr_assert_eq(truncate(stats_path("kept").text, 0), 0);
        publish_generation(file, generation);
        cr_assert_eq(read_whole_generation(NULL), generation);
    }
    rk_stats_file_remove(file);
}
