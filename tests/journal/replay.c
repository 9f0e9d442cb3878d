/* A replay gives what the recorded stream gave. */
#include "snapshot/kit.h"

TestSuite(replay, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static void start(struct pipeline *pipeline, uint64_t seed, const char *path)
{
    rk_snapshot *snapshot = NULL;
    MUST(pipeline_build(pipeline, seed, 0));
    MUST(path ? rk_snapshot_load(path, &snapshot) : 0);
    MUST(path ? pipeline_restore(pipeline, snapshot) : 0);
    rk_snapshot_free(snapshot);
    MUST(rk_start(pipeline->runtime));
}

static void record(struct pipeline *pipeline, const char *path, uint64_t end)
{
    rk_journal_opts opts = { .size = sizeof opts, .buffer_size = 300 }; /* to wrap and to fill */
    rk_journal *journal;
    MUST(rk_journal_open(pipeline->sender, path, &opts, &journal));
    MUST(pipeline_advance(pipeline, end));
    MUST(rk_journal_close(journal));
}

Test(replay, gives_the_same_outputs_for_every_kind_of_entry)
{
    const char *const paths[] = { "chain", "shards" };
    for (uint64_t at = 0; at < COUNT_OF(paths); at++) {
        uint64_t seed = 2 * test_seed() + at;
        struct outcome expected = expected_outcome(seed, 200);
        struct pipeline pipeline;
        start(&pipeline, seed, NULL);
        record(&pipeline, paths[at], 200);
        must_finish_as(&pipeline, 200, &expected);
        start(&pipeline, seed, NULL);
        MUST(pipeline_replay(&pipeline, paths[at], NULL));
        MUST_EQUAL(pipeline.sent, 200);
        must_finish_as(&pipeline, 200, &expected);
    }
}

/* Every later release must open it. */
Test(replay, a_file_of_version_1_still_plays)
{
    struct outcome expected = expected_outcome(0, 60);
    struct pipeline pipeline;
    start(&pipeline, 0, NULL);
    MUST(pipeline_replay(&pipeline, beside_tests("fixtures/v1.journal").text, NULL));
    MUST_EQUAL(pipeline.sent, 60);
    must_finish_as(&pipeline, 60, &expected);
}

Test(replay, starts_at_the_senders_position_and_refuses_a_gap)
{
    struct outcome expected = expected_outcome(0, 90);
    struct pipeline pipeline;
    rk_replay_progress progress;
    rk_journal *journal;
    start(&pipeline, 0, NULL);
    record(&pipeline, "first", 20);
    MUST(pipeline_save(&pipeline, "state"));
    record(&pipeline, "first", 50);
    record(&pipeline, "second", 90);
    MUST(rk_close(pipeline.runtime));

    start(&pipeline, 0, "state");
    MUST_FAIL(rk_journal_open(pipeline.sender, "first", NULL, &journal), -EEXIST,
              "entry 50 and the sender only to 20");
    MUST_FAIL(pipeline_replay(&pipeline, "second", NULL), -ERANGE, "entry 50");
    MUST(pipeline_replay(&pipeline, "first", &progress));
    cr_assert(progress.skipped == 20 && progress.sent == 30);
    MUST(pipeline_replay(&pipeline, "second", NULL));
    MUST_EQUAL(pipeline.sent, 90);
    must_finish_as(&pipeline, 90, &expected);
}

Test(replay, a_snapshot_that_is_ahead_of_its_journal_resumes)
{
    struct outcome expected = expected_outcome(1, 30);
    struct pipeline pipeline;
    start(&pipeline, 1, NULL);
    record(&pipeline, "journal", 10);
    MUST(pipeline_advance(&pipeline, 20));
    MUST(pipeline_save(&pipeline, "state"));
    record(&pipeline, "journal", 30);
    MUST(rk_close(pipeline.runtime));

    start(&pipeline, 1, NULL);
    MUST_FAIL(pipeline_replay(&pipeline, "journal", NULL), -ERANGE, "entry 20");
    MUST_EQUAL(pipeline.sent, 10);
    MUST(rk_close(pipeline.runtime));
    start(&pipeline, 1, "state");
    MUST(pipeline_replay(&pipeline, "journal", NULL));
    MUST_EQUAL(pipeline.sent, 30);
    must_finish_as(&pipeline, 30, &expected);
}

Test(replay, a_killed_process_resumes_where_it_stopped)
{
    uint64_t seed = 4 * test_seed(), random = seed;
    int kills = is_on_device() ? 2 : 10;
    struct pipeline pipeline;
    rk_replay_progress progress;
    for (int kill = 0; kill < kills; kill++) {
        pid_t subject = start_subject(seed, "state", "journal");
        sleep_ns((int64_t)random_below(&random, 3 * MILLISECOND));
        kill_subject(subject);
    }
    start(&pipeline, seed, NULL);
    MUST(pipeline_replay(&pipeline, "journal", &progress)); /* from the very start */
    MUST(rk_close(pipeline.runtime));
    uint64_t entries = progress.sent;
    cr_assert_geq(entries, 10 * (uint64_t)kills, "entries that were synced are missing");

    struct outcome expected = expected_outcome(seed, entries);
    start(&pipeline, seed, "state");
    MUST(pipeline_replay(&pipeline, "journal", &progress));
    cr_assert_gt(progress.skipped, 0);
    MUST_EQUAL(pipeline.sent, entries);
    must_finish_as(&pipeline, entries, &expected);
}
