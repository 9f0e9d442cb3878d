/* Workers with RK_NATS_EVENT_TIME. processes.c kills one. */
#include <inttypes.h>
#include <rk/snapshot.h>
#include <unistd.h>

#include "feed.h"
#include "rig.h"
#include "support/payload.h"

NATS_SUITE(event_time);

enum { WINDOWS_IN_SECOND_STAGE = 3 };

static void spawn_window(struct job *job, int64_t size_ns, uint64_t flags, rk_actor_opts actor,
                         rk_actor **in)
{
    actor.size = sizeof actor;
    const rk_window_opts opts = {
        .size = sizeof opts, .size_ns = size_ns, .flags = flags, .actor = &actor
    };
    MUST(rk_spawn_window(job->runtime, "sums", &opts, in, &job->totals));
}

static rk_actor *build_window(struct job *job, const struct plan *plan)
{
    rk_actor *first;
    spawn_window(job, WINDOW_NS, 0, plan->before_opts, &first);
    return first;
}

/* That actor gives all of a window's results the same key. */
static void add_anonymous(struct job *job, const struct plan *plan)
{
    rk_actor *window = job->totals;
    job->totals = spawn_actor(job->runtime, "anonymous", &plan->totals);
    MUST(rk_connect(window, job->totals, NULL));
}

static rk_actor *build_ties(struct job *job, const struct plan *plan)
{
    rk_actor *first = build_window(job, plan);
    add_anonymous(job, plan);
    return first;
}

/* Adds a longer window over all keys, which adds up the counts of the first. */
static rk_actor *build_two_stages(struct job *job, const struct plan *plan)
{
    rk_actor *first = build_window(job, plan), *window = job->totals, *second;
    spawn_window(job, WINDOWS_IN_SECOND_STAGE * WINDOW_NS, RK_WINDOW_ALL_KEYS, plan->totals,
                 &second);
    MUST(rk_connect(window, second, NULL));
    return first;
}

static struct plan timed_plan(build_fn *build, uint32_t shards, uint32_t flags)
{
    return PLAN(.nats = { .flags = RK_NATS_EVENT_TIME | flags,
                          .lateness_ns = LATENESS_MS * MILLISECOND,
                          .watermark_step_ns = WINDOW_NS },
                .build = build, .before_opts.shards = shards, .totals.shards = shards);
}

/* The worker ends without a last snapshot, when the output stream holds just so many. */
static void crash_after(size_t outputs, struct plan plan)
{
    update_stream("OUT", format("\"max_msgs\":%zu, \"discard\":\"new\"", outputs));
    plan.nats.outage_ns = 1;
    MUST_FAIL(catch_up(plan, NULL), -ETIMEDOUT, "maximum messages exceeded");
    MUST_EQUAL(count_stored("OUT"), outputs);
    update_stream("OUT", "\"max_msgs\":-1");
}

static struct results second_stage_of(struct results first)
{
    const uint64_t size = WINDOWS_IN_SECOND_STAGE * WINDOW_NS;
    struct results second = { .outputs = keep(calloc(first.count, sizeof *second.outputs)) };
    for (size_t at = 0; at < first.count; at++) {
        const uint64_t time = (first.outputs[at].time / size + 1) * size - 1;
        if (time >= (uint64_t)first.watermark)
            break;
        second.count += !second.count || second.outputs[second.count - 1].time != time;
        struct stored *output = &second.outputs[second.count - 1];
        *output =
            (struct stored){ 0, time, output->count + 1, output->sum + first.outputs[at].count };
    }
    return second;
}

Test(event_time, two_stages_match_the_reference_through_crashes_and_other_shards)
{
    enum { ROUNDS = 5, STEP = 150 };
    uint64_t seed = test_seed();
    struct feed feed = make_feed(seed, (size_t)ROUNDS * STEP);
    feed.has_time_in_payload = true;
    start_server();
    FOR_EACH_LAYOUT(layout)
    {
        lay_out(layout);
        for (size_t end = STEP; end <= (size_t)ROUNDS * STEP; end += STEP) {
            const struct results results = second_stage_of(reference_windows(feed, end));
            struct plan plan = timed_plan(build_two_stages, 1 + (uint32_t)random_below(&seed, 4),
                                          RK_NATS_TIME_IN_PAYLOAD | RK_NATS_SKIP_BAD_INPUT);
            plan.nats.time_offset = sizeof(uint64_t);
            plan.nats.capacity = 1 + random_below(&seed, 20);
            publish_feed(feed, end - STEP, end);
            crash_after(results.count - 1 - random_below(&seed, 2), plan);
            plan.before_opts.shards = 1 + (uint32_t)random_below(&seed, 4);
            MUST(catch_up(plan, NULL));
            expect_results(results);
        }
    }
}

static int by_time_and_payload(const void *left_output, const void *right_output)
{
    const struct stored *left = left_output, *right = right_output;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return memcmp(&left->count, &right->count, sizeof left->count + sizeof left->sum);
}

static struct results publish_ties(size_t inputs)
{
    const struct feed feed = make_feed(test_seed(), inputs);
    const struct results results = reference_windows(feed, inputs);
    publish_feed(feed, 0, inputs);
    for (size_t at = 0; at < results.count; at++)
        results.outputs[at].key = 0;
    qsort(results.outputs, results.count, sizeof *results.outputs, by_time_and_payload);
    return results;
}

Test(event_time, outputs_of_one_key_and_time_from_many_shards_survive_a_crash_after_each)
{
    start_with_streams();
    const struct results results = publish_ties(45);
    cr_assert_gt(results.count, KEYS);
    for (size_t stored = 1; stored < results.count; stored++)
        crash_after(stored, timed_plan(build_ties, 1 + stored % 4, RK_NATS_SKIP_BAD_INPUT));
    MUST(catch_up(timed_plan(build_ties, 3, RK_NATS_SKIP_BAD_INPUT), NULL));
    expect_results(results);
}

Test(event_time, other_payloads_are_refused_only_where_nothing_else_tells_outputs_apart)
{
    const uint64_t error = 1;
    struct plan plan = timed_plan(build_ties, 2, RK_NATS_SKIP_BAD_INPUT), inexact = plan;
    inexact.totals.params = &error;
    inexact.totals.params_size = sizeof error;
    start_with_streams();
    const struct results results = publish_ties(100);
    size_t cut = 1;
    while (results.outputs[cut - 1].time != results.outputs[cut].time)
        cut++;
    crash_after(cut, plan);
    cr_assert_eq(unlink("snapshot"), 0); /* it would restore the params */
    MUST_FAIL(catch_up(inexact, NULL), -EPROTO, "has not repeated");
    MUST_EQUAL(count_stored("OUT"), cut);

    while (results.outputs[cut - 1].time == results.outputs[cut].time)
        cut++;
    crash_after(cut, plan);
    cr_assert(!unlink("snapshot") || errno == ENOENT);
    MUST(catch_up(inexact, NULL));
    MUST_EQUAL(count_stored("OUT"), results.count);
}

Test(event_time, a_watermark_with_more_outputs_than_the_queue_holds_outlasts_a_server_restart)
{
    enum { MANY_KEYS = 2500 };
    const struct results results = { keep(calloc(MANY_KEYS, sizeof(struct stored))), MANY_KEYS };
    struct relay relay;
    struct job job;
    start_with_streams();
    start_relay(&relay, NULL);
    for (uint64_t key = 0; key < MANY_KEYS; key++) {
        publish_timed("in.0", &key, sizeof key, key, 1, false);
        results.outputs[key] = (struct stored){ key, WINDOW_NS - 1, 1, key };
    }
    publish_timed("in.0", "", 0, 0, SECOND, true);
    struct plan plan = timed_plan(build_window, 3, 0);
    plan.nats.url = relay.url;
    relay.loses_receipts = true;
    start_job(&job, plan);
    WAIT_UNTIL(!relay.loses_receipts);
    kill_server();
    start_server();
    await_stored(&job, MANY_KEYS);
    MUST(stop_job(&job));
    end_relay(&relay);
    expect_results(results);
}

Test(event_time, outputs_of_messages_keep_their_inputs_order_and_those_of_a_tick_follow)
{
    /* Input N has the time N + 1, so the last of each KEYS raises the watermark. */
    enum { ROUNDS = 20 };
    const struct plan plan = { .nats = { .flags = RK_NATS_EVENT_TIME, .watermark_step_ns = KEYS },
                               .totals.shards = 3 };
    size_t count;
    start_with_streams();
    publish_inputs(0, (uint64_t)ROUNDS * KEYS, 1);
    crash_after(5 * KEYS + 3, plan);
    MUST(catch_up(plan, NULL));
    const struct stored *outputs = read_outputs("OUT", "out.0", &count);
    MUST_EQUAL(count, 2 * ROUNDS * KEYS);
    for (size_t at = 0; at < count; at++) {
        const size_t key = at % KEYS, round = at / KEYS / 2, is_of_tick = at / KEYS % 2;
        MUST_EQUAL(outputs[at].key, key);
        MUST_EQUAL(outputs[at].count, round + 1);
        MUST_EQUAL(outputs[at].time, round * KEYS + (is_of_tick ? KEYS : key + 1));
    }
}

Test(event_time, a_late_input_ends_every_run_until_a_flag_says_what_to_do)
{
    enum { INPUTS = 200 };
    const struct feed feed = make_feed(test_seed(), INPUTS);
    const struct results results = reference_windows(feed, INPUTS);
    rk_nats_stats stats;
    cr_assert_gt(results.late, 0);
    start_with_streams();
    publish_feed(feed, 0, INPUTS);
    /* The second run has only the snapshot to tell it the watermark. */
    for (int run = 0; run < 2; run++) {
        MUST_FAIL(catch_up(timed_plan(build_window, 2, 0), &stats), -ESTALE,
                  format("message %zu of stream 'IN' is bad: it is late", results.first_late + 1));
        MUST_EQUAL(stats.snapshot_sequence, results.first_late);
        expect_results(reference_windows(feed, results.first_late));
    }
    MUST(catch_up(timed_plan(build_window, 2, RK_NATS_SKIP_BAD_INPUT), &stats));
    MUST_EQUAL(stats.late_inputs, results.late);
    MUST_EQUAL(stats.bad_inputs, results.late);
    expect_results(results);

    /* The window finds the same ones late, and has no port for them. */
    struct plan passing = timed_plan(build_window, 2, RK_NATS_PASS_LATE);
    passing.nats.snapshot_ns = RK_FOREVER;
    lay_out(SHARED);
    publish_feed(feed, 0, INPUTS);
    MUST_FAIL(catch_up(passing, &stats), -ENOMSG, "sums-in");
    MUST_EQUAL(stats.late_inputs, results.late);
    MUST_EQUAL(stats.inputs, INPUTS);
    expect_results(results);
}

/* A window's results and its late messages merge in "anonymous". */
static rk_actor *build_late_port(struct job *job, const struct plan *plan)
{
    const rk_connect_opts late = { .size = sizeof late, .from_port = RK_LATE_PORT };
    rk_actor *first;
    spawn_window(job, WINDOW_NS, RK_WINDOW_LATE_TO_PORT, plan->before_opts, &first);
    add_anonymous(job, plan);
    MUST(rk_connect(first, job->totals, &late));
    return first;
}

Test(event_time, late_inputs_that_a_window_passes_on_are_stored_once)
{
    enum { INPUTS = 300 };
    const struct feed feed = make_feed(test_seed(), INPUTS);
    const struct results results = reference_windows(feed, INPUTS);
    const struct plan plan = timed_plan(build_late_port, 3, RK_NATS_PASS_LATE);
    size_t count, late = 0;
    start_with_streams();
    publish_feed(feed, 0, INPUTS);
    crash_after(results.count / 2, plan);
    MUST(catch_up(plan, NULL));
    const struct stored *outputs = read_outputs("OUT", "out.0", &count);
    for (size_t at = 0; at < count; at++) /* a result's time is just before a whole millisecond */
        late += outputs[at].time % MILLISECOND == 0;
    MUST_EQUAL(late, results.late);
    MUST_EQUAL(count, results.count + results.late);
}

Test(event_time, an_input_without_a_time_has_that_of_its_storing_also_in_a_replay)
{
    enum { INPUTS = 6 };
    const struct plan plan = { .nats = { .flags = RK_NATS_EVENT_TIME, .watermark_step_ns = 1 } };
    size_t count;
    start_with_streams();
    for (int input = 0; input < INPUTS; input++)
        publish_raw("in.0", "", 0, NULL);
    crash_after(INPUTS + 1, plan);
    MUST(catch_up(plan, NULL));
    const struct stored *outputs = read_outputs("OUT", "out.0", &count);
    MUST_EQUAL(count, 2 * INPUTS);
    for (size_t at = 0; at < count; at++) {
        natsMsg *input;
        MUST_NATS(js_GetMsg(&input, server.jetstream, "IN", at / 2 + 1, NULL, NULL));
        MUST_EQUAL(outputs[at].time, natsMsg_GetTime(input));
        natsMsg_Destroy(input);
    }
}

Test(event_time, a_bad_input_moves_no_watermark)
{
    const int64_t too_long[3] = { 1, SECOND }, negative[2] = { 1, -1 }, good[2] = { 1, 1 };
    struct plan plan = timed_plan(build_window, 1, RK_NATS_TIME_IN_PAYLOAD);
    rk_nats_stats stats;
    plan.nats.time_offset = sizeof(int64_t);
    start_with_streams();
    publish_raw("in.0", negative, sizeof negative, NULL);
    MUST_FAIL(catch_up(plan, NULL), -EBADMSG, "its time is -1");
    lay_out(SHARED);
    publish_raw("in.0", good, sizeof good - 1, NULL);
    MUST_FAIL(catch_up(plan, NULL), -EBADMSG, "no time at offset 8");
    publish_raw("in.0", too_long, sizeof too_long, NULL);
    publish_raw("in.0", good, sizeof good, NULL);
    plan.nats.flags |= RK_NATS_SKIP_BAD_INPUT;
    MUST(catch_up(plan, &stats));
    MUST_EQUAL(stats.bad_inputs, 2);
    MUST_EQUAL(stats.inputs, 1);
}

static const char *saved_note(void)
{
    rk_snapshot *snapshot;
    size_t size;
    MUST(rk_snapshot_load("snapshot", &snapshot));
    const char *note = rk_snapshot_note(snapshot, &size);
    note = format("%.*s", (int)size, note);
    rk_snapshot_free(snapshot);
    return note;
}

Test(event_time, it_can_be_turned_on_for_an_old_snapshot_but_not_off)
{
    const struct plan timed = { .nats = { .flags = RK_NATS_EVENT_TIME, .watermark_step_ns = 15 } };
    struct job job;
    start_with_streams();
    publish_inputs(0, 10, 1);
    MUST(catch_up(USUAL, NULL));
    cr_assert(strstr(saved_note(), "rk-nats 2 0 10 10 "), "%s", saved_note());
    cr_assert(strstr(saved_note(), " 10 10 in.0 out.0"), "%s", saved_note());
    publish_inputs(10, 20, 1);
    MUST(catch_up(timed, NULL));
    MUST_EQUAL(count_stored("OUT"), 20 + KEYS);
    cr_assert(strstr(saved_note(), " 20 15 in.0 out.0"), "%s", saved_note());
    MUST_FAIL(open_job(&job, USUAL), -EINVAL, "saved with RK_NATS_EVENT_TIME");
}

Test(event_time, what_a_replay_cannot_repeat_is_refused)
{
    enum { INPUTS = 100 };
    struct plan plan = timed_plan(build_window, 2, RK_NATS_SKIP_BAD_INPUT);
    struct job job;
    start_with_streams();
    MUST_FAIL(open_job(&job, PLAN(.nats.lateness_ns = 1)), -EINVAL, "not RK_NATS_EVENT_TIME");
    MUST_FAIL(open_job(&job, PLAN(.nats.flags = RK_NATS_PASS_LATE)), -EINVAL, "not RK_NATS_EVENT");
    MUST_FAIL(open_job(&job, PLAN(.nats = { .flags = RK_NATS_EVENT_TIME, .time_offset = 8 })),
              -EINVAL, "needs RK_NATS_TIME_IN_PAYLOAD");
    MUST_FAIL(open_job(&job, PLAN(.nats = { .flags = RK_NATS_EVENT_TIME, .lateness_ns = -1 })),
              -EINVAL, "negative time");

    publish_feed(make_feed(test_seed(), INPUTS), 0, INPUTS);
    crash_after(20, plan);
    cr_assert_eq(unlink("snapshot"), 0);
    plan.nats.lateness_ns += WINDOW_NS;
    MUST_FAIL(catch_up(plan, NULL), -EPROTO, "has not repeated the 20 outputs");
    MUST_EQUAL(count_stored("OUT"), 20);

    lay_out(SHARED);
    publish_inputs(0, 1, 1);
    start_job(&job, PLAN(.nats.flags = RK_NATS_EVENT_TIME, .totals.tick_ns = MILLISECOND));
    MUST_FAIL(end_job(&job), -EPROTO, "no input or watermark");
}
