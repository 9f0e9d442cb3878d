/* Random graphs of windows against a sequential reference. Their feeds interleave at random, and
 * they move, lose their GPU, and restart with other shards. RK_TEST_SEEDS is the number of runs,
 * and RK_TEST_FIRST_SEED the first. */
#include "support/support.h"

#include "plan.h"

extern const rk_module window_actors;

enum { FIRST, SECOND_STAGE, LATE, LATE_RIGHT, RECEIVERS, MOST_ACTORS = 8 };

struct run {
    struct plan plan;
    struct results got, wanted;
    size_t sent[MOST_FEEDS];
    bool may_lose_gpu;

    rk_runtime *runtime;
    rk_actor *actors[MOST_ACTORS];
    size_t actor_count;
    rk_sender *senders[MOST_FEEDS]; /* NULL once closed */
    rk_receiver *receivers[RECEIVERS];
    bool has_ended[RECEIVERS];
};

static uint32_t draw(struct run *run, uint32_t bound)
{
    return (uint32_t)random_below(&run->plan.random, bound);
}

static uint64_t any_capacity(struct run *run)
{
    return draw(run, 2) ? 0 : 2 + draw(run, 20);
}

static rk_actor *add_stage(struct run *run, const char *type, rk_spread spread)
{
    /* Messages on their way through an ordered actor would keep it from taking other shards. */
    const uint32_t shards = spread == RK_SPREAD_ORDERED ? 2 : 1 + draw(run, 3);
    rk_actor **actor = &run->actors[run->actor_count++];
    MUST(rk_spawn(run->runtime, type, RK_OPTS(rk_actor_opts, .shards = shards, .spread = spread),
                  actor));
    return *actor;
}

static void connect_stages(struct run *run, rk_actor *from, uint32_t from_port, rk_actor *to,
                           uint32_t to_port)
{
    MUST(rk_connect(from, to,
                    RK_OPTS(rk_connect_opts, .from_port = from_port, .to_port = to_port,
                            .capacity = any_capacity(run))));
}

static void add_senders(struct run *run, rk_actor *window)
{
    const struct plan *plan = &run->plan;
    rk_actor *entry = window;
    if (plan->front == SHARED_RELAY)
        connect_stages(run, entry = add_stage(run, "relay", RK_SPREAD_EVENLY), 0, window, 0);
    if (plan->front == DIAMOND) {
        rk_actor *side = add_stage(run, "relay", RK_SPREAD_HASH);
        connect_stages(run, entry = add_stage(run, "split", RK_SPREAD_HASH), 0, window, 0);
        connect_stages(run, entry, 1, side, 0);
        connect_stages(run, side, 0, window, 0);
    }
    for (size_t at = 0; at < plan->feed_count; at++) {
        if (plan->front == OWN_RELAYS || plan->front == ORDERED_RELAYS) {
            entry = add_stage(run, "relay",
                              plan->front == OWN_RELAYS ? RK_SPREAD_HASH : RK_SPREAD_ORDERED);
            connect_stages(run, entry, 0, window, port_of_feed(plan, at));
        }
        run->senders[at] = open_sender(
            entry, &(rk_sender_opts){ .port = entry == window ? port_of_feed(plan, at) : 0,
                                      .flags = plan->feed_count > 1 ? RK_EVENT_TIME : 0,
                                      .capacity = any_capacity(run) });
    }
}

static void add_window(struct run *run, const char *type, rk_window_opts opts, rk_actor **in,
                       rk_actor **out)
{
    opts.size = sizeof opts;
    opts.actor = RK_OPTS(rk_actor_opts, .shards = 1 + draw(run, 3));
    MUST(rk_spawn_window(run->runtime, type, &opts, in, out));
    run->actors[run->actor_count++] = *in;
    run->actors[run->actor_count++] = *out;
}

static rk_receiver *add_receiver(struct run *run, rk_actor *actor, uint32_t port)
{
    const uint64_t capacity = any_capacity(run);
    return open_receiver(
        actor,
        &(rk_receiver_opts){ .port = port, .capacity = capacity ? capacity + MOST_OVERLAP : 0 });
}

static void build(struct run *run)
{
    static const char *const types[] = { "sliding", "sliding", "session", "joined" };
    const struct plan *plan = &run->plan;
    rk_actor *in, *out, *rollup_in, *rollup;
    if (run->may_lose_gpu)
        MUST(rk_open(&window_actors, RK_OPTS(rk_runtime_opts, .deadline_ns = PATIENCE),
                     &run->runtime));
    else
        run->runtime = open_runtime(&window_actors, NULL);
    run->actor_count = 0;
    memset((void *)run->receivers, 0, sizeof run->receivers);
    add_window(run, types[plan->kind],
               (rk_window_opts){ .size_ns = plan->size,
                                 .slide_ns = plan->slide,
                                 .offset_ns = plan->offset,
                                 .flags = RK_WINDOW_LATE_TO_PORT },
               &in, &out);
    run->receivers[FIRST] = add_receiver(run, out, 0);
    run->receivers[LATE] = add_receiver(run, in, RK_LATE_PORT);
    if (plan->kind == JOIN)
        run->receivers[LATE_RIGHT] = add_receiver(run, in, RK_LATE_RIGHT_PORT);
    if (plan->rollup_size) {
        add_window(run, "rollup",
                   (rk_window_opts){ .size_ns = plan->rollup_size, .flags = RK_WINDOW_ALL_KEYS },
                   &rollup_in, &rollup);
        connect_stages(run, out, 0, rollup_in, 0);
        run->receivers[SECOND_STAGE] = add_receiver(run, rollup, 0);
    }
    add_senders(run, in);
}

/* The old runtime runs on for a moment, and what it makes is thrown away. */
static void restart(struct run *run)
{
    rk_snapshot *snapshot;
    bool was_closed[MOST_FEEDS];
    for (size_t at = 0; at < run->plan.feed_count; at++)
        was_closed[at] = !run->senders[at];
    MUST(rk_snapshot_take(run->runtime, &snapshot));
    for (int at = 0; at < RECEIVERS; at++)
        MUST(rk_receiver_close(run->receivers[at]));
    MUST(rk_close(run->runtime));
    int status = -EINVAL;
    for (int tries = 0; status && tries < 100; tries++) {
        build(run);
        status = rk_restore(run->runtime, snapshot);
        cr_assert(!status ||
                      (run->plan.front == ORDERED_RELAYS && strstr(rk_last_error(), "order")),
                  "seed %llu: %s", (unsigned long long)run->plan.seed, rk_last_error());
        if (status)
            MUST(rk_close(run->runtime));
    }
    MUST(status);
    rk_snapshot_free(snapshot);
    for (size_t at = 0; at < run->plan.feed_count; at++)
        if (was_closed[at]) {
            MUST(rk_sender_close(run->senders[at]));
            run->senders[at] = NULL;
        }
    MUST(rk_start(run->runtime));
}

/* These two return whether anything has happened. */
static bool send_some(struct run *run, size_t feed)
{
    const size_t before = run->sent[feed];
    rk_sender *sender = run->senders[feed];
    for (uint32_t left = 1 + draw(run, draw(run, 4) ? 4 : 100); sender && left; left--) {
        if (run->sent[feed] == run->plan.feeds[feed].count) {
            MUST(rk_sender_close(sender));
            run->senders[feed] = NULL;
            return true;
        }
        const struct step *step = &run->plan.feeds[feed].steps[run->sent[feed]];
        const int status =
            step->is_tick
                ? rk_send_tick(sender, step->time, 0)
                : rk_send_with(sender, RK_OPTS(rk_send_opts, .key = step->key, .time = step->time),
                               &(sample){ step->value }, sizeof(sample), 0);
        if (status == -EAGAIN)
            break;
        MUST(status);
        run->sent[feed]++;
    }
    return run->sent[feed] != before;
}

static bool receive_some(struct run *run, int which)
{
    struct totals *totals = which == FIRST ? &run->got.first : &run->got.second;
    bool any = false;
    for (uint32_t left = 1 + draw(run, 10); left && run->receivers[which]; left--, any = true) {
        union {
            total result;
            sample late;
        } got;
        rk_info info = RK_INIT(rk_info);
        const int status = rk_recv(run->receivers[which], &got, sizeof got, &info, 0);
        run->has_ended[which] = status == -ENODATA;
        if (status == -EAGAIN || status == -ENODATA)
            break;
        MUST(status);
        if (which >= LATE) {
            run->got.late_sum += got.late.value;
            continue;
        }
        cr_assert(totals->count < MOST_TOTALS && info.key == got.result.key);
        for (size_t at = 0; !run->plan.restarts && at < totals->count; at++)
            cr_assert(totals->each[at].key != info.key || totals->each[at].start < got.result.start,
                      "seed %llu: a key's results are out of order",
                      (unsigned long long)run->plan.seed);
        totals->each[totals->count++] = got.result;
    }
    return any;
}

static bool is_over(const struct run *run)
{
    bool over = true;
    for (int at = 0; at < RECEIVERS; at++)
        over &= !run->receivers[at] || run->has_ended[at];
    return over;
}

static void move_an_actor(struct run *run)
{
    const int status = rk_move(run->actors[draw(run, (uint32_t)run->actor_count)],
                               draw(run, 2) ? RK_BACKEND_SIMD : backend_under_test());
    cr_assert(!status || run->may_lose_gpu, "%s", rk_last_error());
}

static void compare(const struct run *run, struct totals *got, const struct totals *wanted)
{
    sort_totals(got);
    size_t at = 0;
    while (at < got->count && at < wanted->count &&
           !memcmp(&got->each[at], &wanted->each[at], sizeof(total)))
        at++;
    cr_assert(at == got->count && at == wanted->count,
              "seed %llu: there are %zu results, and should be %zu; the first %zu are right",
              (unsigned long long)run->plan.seed, got->count, wanted->count, at);
}

/* Returns whether the GPU was lost. */
static bool run_seed(uint64_t seed, bool loses_gpu)
{
    struct run *run = calloc(1, sizeof *run);
    cr_assert(run);
    make_plan(&run->plan, seed);
    work_out_results(&run->plan, &run->wanted);
    run->may_lose_gpu = loses_gpu;
    build(run);
    MUST(rk_start(run->runtime));
    size_t steps = 0;
    for (size_t at = 0; at < run->plan.feed_count; at++)
        steps += run->plan.feeds[at].count;
    const size_t fault_at = draw(run, (uint32_t)steps + 1);

    int restarts = loses_gpu ? 0 : run->plan.restarts;
    for (int64_t moved_at = rk_now_ns(); !is_over(run);) {
        const bool has_moved = draw(run, 2)
                                   ? send_some(run, draw(run, (uint32_t)run->plan.feed_count))
                                   : receive_some(run, (int)draw(run, RECEIVERS));
        if (!has_moved) {
            cr_assert_lt(rk_now_ns() - moved_at, PATIENCE, "seed %llu is stuck",
                         (unsigned long long)seed);
            sleep_ns(20 * MICROSECOND);
            continue;
        }
        moved_at = rk_now_ns();
        if (restarts && !draw(run, 25)) {
            restarts--;
            restart(run);
        } else if (!draw(run, 100)) {
            move_an_actor(run);
        }
        if (loses_gpu && run->sent[0] + run->sent[1] + run->sent[2] >= fault_at) {
            SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 0);
            loses_gpu = false;
        }
    }
    compare(run, &run->got.first, &run->wanted.first);
    compare(run, &run->got.second, &run->wanted.second);
    MUST_EQUAL(run->got.late_sum, run->wanted.late_sum);
    rk_recovery_stats recovery = RK_INIT(rk_recovery_stats);
    MUST(rk_get_recovery_stats(run->runtime, &recovery));
    MUST(rk_close(run->runtime));
    free(run);
    return recovery.detected_ns;
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

Test(random_graphs, match_a_sequential_reference)
{
    const uint64_t first = setting("RK_TEST_FIRST_SEED", 1);
    const uint64_t runs = setting("RK_TEST_SEEDS", is_on_device() ? 4 : 60);
    for (uint64_t seed = first; seed < first + runs; seed++)
        run_seed(seed, false);
}

/* A fault lasts as long as its process, so each run is a test of its own. */
#define WITH_FAULT(name, number)                                                        \
    Test(random_graphs, match_it_after_losing_the_gpu_##name)                           \
    {                                                                                   \
        require_simulator();                                                            \
        const uint64_t seed = setting("RK_TEST_FIRST_SEED", 1) * WINDOW_KINDS + number; \
        cr_log_info("the GPU was %s", run_seed(seed, true) ? "lost" : "not lost");      \
    }

WITH_FAULT(under_tumbling_windows, TUMBLING)
WITH_FAULT(under_sliding_windows, SLIDING)
WITH_FAULT(under_gap_windows, SESSION)
WITH_FAULT(under_a_join, JOIN)
