/* A stream that is cut and resumed gives what an unbroken one gives. */
#include <glob.h>

#include "persist/snapshot/image.h"
#include "snapshot/kit.h"

TestSuite(resume, .init = enter_scratch_folder, .fini = leave_scratch_folder);

/* The hard cases, which the cuts must meet. The lowest bits are the phases. */
enum {
    LISTED_ROW = 2 << RK_SAVED_ENDED,
    FREE_ROW = LISTED_ROW << 1,
    PENDING_PARAMS = FREE_ROW << 1,
    LATER_TURN = PENDING_PARAMS << 1,
    QUEUED_END = LATER_TURN << 1,
    EVERY_CASE = 2 * QUEUED_END - 1
};

static uint32_t cases_in(const rk_snapshot *snapshot)
{
    const struct rk_saved_shard *shard = snapshot->actors->shards;
    uint32_t cases =
        1u << shard->phase | (shard->listed ? LISTED_ROW : 0) | (shard->freed ? FREE_ROW : 0);
    for (uint32_t at = 0; at < snapshot->link_count; at++) {
        const struct rk_saved_link *link = &snapshot->links[at];
        uint32_t turn = rk_image_number(link->turns, 0);
        cases |= (link->rings->has_params ? PENDING_PARAMS : 0) |
                 (link->rings->has_end ? QUEUED_END : 0) |
                 (turn && turn != RK_SAVED_NONE ? LATER_TURN : 0);
    }
    return cases;
}

/* Leaves the rings partly full, and so the shards anywhere. */
static void stir(struct pipeline *pipeline, uint64_t entries, uint64_t *random)
{
    MUST(pipeline_send(pipeline, entries));
    if (pipeline->sent == entries) {
        MUST(rk_sender_close(pipeline->sender));
        pipeline->sender = NULL;
    }
    for (uint32_t stage = 0; stage < pipeline->stages; stage++)
        MUST(pipeline_read(pipeline, stage, random_below(random, 5)));
}

static void resume_from(struct pipeline *pipeline, const char *path, uint64_t seed, uint32_t flags)
{
    rk_snapshot *snapshot;
    MUST(rk_snapshot_load(path, &snapshot));
    MUST(pipeline_build(pipeline, seed, flags));
    MUST(pipeline_restore(pipeline, snapshot));
    for (uint32_t stage = 0; stage < pipeline->stages; stage++)
        MUST_EQUAL(received_in(snapshot, pipeline->receivers[stage]).messages,
                   pipeline->digest.messages[stage]);
    rk_snapshot_free(snapshot);
    MUST(rk_start(pipeline->runtime));
}

static bool has_ended(const struct pipeline *pipeline)
{
    return pipeline->ended[0] && pipeline->ended[pipeline->stages - 1];
}

/* Resumes wherever it meets a new case, and now and then besides. Returns the cases. */
static uint32_t run_with_cuts(uint64_t seed, uint32_t met_before)
{
    const bool on_gpu = is_on_device();
    const uint64_t entries = on_gpu ? 60 : 120;
    struct outcome expected = expected_outcome(seed, entries);
    struct pipeline pipeline;
    uint64_t random = seed;
    uint32_t met = met_before;
    MUST(pipeline_build(&pipeline, seed, 0));
    MUST(rk_start(pipeline.runtime));
    for (int64_t deadline = rk_now_ns() + 4 * PATIENCE; !has_ended(&pipeline);) {
        rk_snapshot *snapshot;
        cr_assert_lt(rk_now_ns(), deadline);
        stir(&pipeline, entries, &random);
        if (on_gpu && !random_below(&random, 3))
            MUST(rk_move(pipeline.actors[random_below(&random, pipeline.stages)],
                         random_below(&random, 3) ? backend_under_test() : RK_BACKEND_SIMD));
        MUST(rk_snapshot_take(pipeline.runtime, &snapshot));
        uint32_t cases = cases_in(snapshot);
        if ((cases & ~met) || !random_below(&random, on_gpu ? 40 : 25)) {
            uint64_t sent = pipeline.sent;
            uint32_t on_simd =
                random_below(&random, 2) ? (uint32_t)next_random(&random) & ALL_ON_SIMD : 0;
            MUST(rk_snapshot_save(snapshot, "cut", &pipeline.digest, sizeof pipeline.digest));
            MUST(rk_close(pipeline.runtime));
            resume_from(&pipeline, "cut", seed, on_simd);
            MUST_EQUAL(pipeline.sent, sent);
            met |= cases;
        }
        rk_snapshot_free(snapshot);
    }
    must_finish_as(&pipeline, entries, &expected);
    return met;
}

Test(resume, cuts_anywhere_change_no_output_or_count)
{
    uint64_t first = 4 * test_seed(), seed = first;
    uint32_t met = 0;
    for (; seed < first + 4 || (met != EVERY_CASE && seed < first + 200); seed++)
        met = run_with_cuts(seed, met);
    MUST_EQUAL(met, EVERY_CASE);
}

/* The first cuts after the loss are the hard ones: rings are being replaced, or are overfull. */
static void cut_after_failover(uint64_t seed)
{
    enum { ENTRIES = 120, CUTS = 3 };
    if (backend_under_test() != RK_BACKEND_CUDA)
        cr_skip_test("this needs a GPU to lose");
    struct outcome expected = expected_outcome(seed, ENTRIES);
    struct pipeline pipeline;
    uint64_t random = seed;
    const char *const paths[CUTS] = { "first", "second", "third" };
    MUST(pipeline_build(&pipeline, seed, 0));
    MUST(rk_start(pipeline.runtime));
    MUST(pipeline_advance(&pipeline, 30));
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 1 + random_below(&random, 5000));
    WAIT_UNTIL((stir(&pipeline, ENTRIES, &random), simulator_totals().faults));
    for (int cut = 0; cut < CUTS; cut++) {
        MUST(pipeline_save(&pipeline, paths[cut]));
        stir(&pipeline, ENTRIES, &random);
    }
    MUST_EQUAL(runtime_stats(pipeline.runtime).state, RK_DEGRADED);
    must_finish_as(&pipeline, ENTRIES, &expected);
    MUST(setenv("RK_BACKEND", "simd", 1));
    for (int cut = 0; cut < CUTS; cut++) {
        resume_from(&pipeline, paths[cut], seed, 0);
        must_finish_as(&pipeline, ENTRIES, &expected);
    }
}

Test(resume, a_chain_goes_on_from_a_cut_after_a_failover)
{
    cut_after_failover(2 * test_seed());
}

Test(resume, shards_go_on_from_a_cut_after_a_failover)
{
    cut_after_failover(2 * test_seed() + 1);
}

Test(resume, a_process_killed_while_it_saves_leaves_a_snapshot_that_goes_on)
{
    uint64_t seed = 4 * test_seed(), random = seed;
    struct pipeline pipeline;
    glob_t litter;
    int kills = is_on_device() ? 2 : 20;
    for (int kill = 0; kill < kills; kill++) {
        pid_t subject = start_subject(seed, "state", NULL); /* which loads the last one's */
        sleep_ns((int64_t)random_below(&random, 3 * MILLISECOND));
        kill_subject(subject);
    }
    cr_assert(!glob("state*", 0, NULL, &litter) && litter.gl_pathc <= 2);
    globfree(&litter);

    resume_from(&pipeline, "state", seed, 0);
    cr_assert_geq(pipeline.sent, 5 * (uint64_t)kills);
    uint64_t entries = pipeline.sent + 20;
    struct outcome expected = expected_outcome(seed, entries);
    must_finish_as(&pipeline, entries, &expected);
}

/* Every later release must open these. */
static uint64_t fingerprint(const struct outcome *outcome)
{
    uint64_t words[sizeof *outcome / sizeof(uint64_t)], sum = 0;
    memcpy(words, outcome, sizeof words);
    for (size_t at = 0; at < COUNT_OF(words); at++)
        sum = sum * 1000003 + words[at];
    return sum;
}

/* The release that wrote them evicted other keys, so no unbroken run of today has their past. With
 * room for all keys they go on as they did in that release, which gave these fingerprints. */
Test(resume, files_of_version_1_go_on)
{
    const struct path paths[] = { beside_tests("fixtures/chain-v1.snapshot"),
                                  beside_tests("fixtures/shards-v1.snapshot") };
    const uint64_t released[] = { UINT64_C(0xa6eab7a3519ff580), UINT64_C(0x1a47832711b64644) };
    for (uint64_t seed = 0; seed < COUNT_OF(paths); seed++) {
        struct pipeline pipeline;
        resume_from(&pipeline, paths[seed].text, seed, ROOM_FOR_ALL_KEYS);
        cr_assert_gt(pipeline.sent, 60);
        const struct outcome roomy = finish_pipeline(&pipeline, pipeline.sent + 60);
        MUST_EQUAL(fingerprint(&roomy), released[seed]);

        resume_from(&pipeline, paths[seed].text, seed, 0);
        const struct outcome evicting = finish_pipeline(&pipeline, pipeline.sent + 60);
        MUST_EQUAL(evicting.failed, roomy.failed);
        MUST_EQUAL(evicting.keys, seed ? roomy.keys : 7); /* three shards hold all that is live */
    }
}
