/* Events and the health call, inside the runtime's own process. */
#include <stdatomic.h>

#include "graph/graph.h"
#include "program.h"
#include "support/numbers.h"

static void set_up(void)
{
    stats_folder_make();
    MUST(unsetenv("RK_BACKEND"));
}

TestSuite(events, .init = set_up, .fini = stats_folder_remove);

static atomic_uint_fast64_t entered, heard, last_number, gaps;
static atomic_bool held_back;
static struct {
    rk_event event;
    rk_actor *actor;
    rk_health health;
    int paused, closed;
} seen;

static void count_event(void *context, rk_runtime *runtime, rk_actor *actor, const rk_event *event)
{
    (void)context, (void)runtime;
    entered++;
    while (held_back)
        sleep_ns(MILLISECOND);
    gaps += event->number != last_number + 1;
    seen.event = *event;
    seen.actor = actor;
    last_number = event->number;
    heard++;
}

static void call_back_in(void *context, rk_runtime *runtime, rk_actor *actor, const rk_event *event)
{
    seen.health.size = sizeof seen.health;
    rk_get_health(runtime, &seen.health);
    seen.paused = rk_pause(actor);
    seen.closed = rk_close(runtime);
    count_event(context, runtime, actor, event);
}

static struct rig open_watched(rk_event_fn *on_event, int64_t deadline_ns)
{
    return open_rig(&number_module, "recount",
                    &(struct rig_opts){ .runtime = { .name = "pipe",
                                                     .backend = RK_BACKEND_SIMD,
                                                     .on_event = on_event,
                                                     .deadline_ns = deadline_ns } });
}

static void emit(const struct rig *rig, int count)
{
    MUST(rk_graph_lock(rig->runtime));
    while (count--)
        rk_graph_event(rig->runtime, RK_EVENT_RESTART, rig->runtime->actors[0], "%d to go", count);
    rk_graph_unlock(rig->runtime);
}

static rk_health health_of(rk_runtime *runtime)
{
    rk_health health = { .size = sizeof health };
    MUST(rk_get_health(runtime, &health));
    return health;
}

static rk_runtime_stats published(void)
{
    rk_runtime_stats stats;
    MUST(read_figures("pipe", &stats, NULL));
    return stats;
}

static void keep_line(void *line, rk_log_level level, const char *sentence)
{
    if (level == RK_LOG_INFO)
        snprintf(line, RK_TEXT_SIZE, "%s", sentence);
}

Test(events, a_fallback_at_the_start_reaches_callback_log_and_rkctl)
{
    char line[RK_TEXT_SIZE] = "";
    MUST(setenv("CUDA_VISIBLE_DEVICES", "", 1));
    rk_runtime *runtime = open_runtime(
        &number_module,
        &(rk_runtime_opts){ .on_event = count_event, .log = keep_line, .log_context = line });
    WAIT_UNTIL(heard);
    MUST_EQUAL(seen.event.kind, RK_EVENT_FALLBACK);
    cr_expect(!seen.actor && !seen.event.actor[0]);
    expect_holds(seen.event.text, "running on SIMD workers: ");
    cr_expect_str_eq(line, seen.event.text);
    cr_expect_str_eq(text_at(rkctl("status", "--json").json, "runtimes.0.events.0.text"), line);
    MUST(rk_close(runtime));
    MUST_EQUAL(heard, 1);
}

Test(events, a_stall_is_told_once_to_a_callback_that_may_call_in)
{
    struct rig rig = open_watched(call_back_in, 0);
    rk_receiver *unread = open_receiver(rig.actor, &(rk_receiver_opts){ .capacity = 2 });
    send_numbers(rig.sender, 0, 9);
    WAIT_UNTIL(heard);
    MUST_EQUAL(seen.event.kind, RK_EVENT_STALL);
    cr_expect_eq(seen.actor, rig.actor);
    cr_expect_str_eq(seen.event.actor, "recount");
    cr_expect(seen.health.state == RK_STALLED && !seen.health.ready);
    expect_holds(seen.health.reason, "'recount' is stalled");
    MUST_EQUAL(seen.paused, 0);
    MUST_EQUAL(seen.closed, -EDEADLK);
    MUST_EQUAL(actor_stats(rig.actor).state, RK_ACTOR_PAUSED);
    MUST(rk_resume(rig.actor));
    expect_numbers(unread, 0, 9);
    expect_numbers(rig.receiver, 0, 9);
    WAIT_UNTIL(health_of(rig.runtime).ready);
    finish_rig(&rig);
    MUST_EQUAL(heard, 1);
}

Test(events, a_slow_callback_delays_nothing_and_misses_only_the_oldest)
{
    enum { BACKLOG = 8192, ALL = 1 + BACKLOG + 100 };
    struct rig rig = open_watched(count_event, 0);
    held_back = true;
    emit(&rig, 1);
    WAIT_UNTIL(entered);
    emit(&rig, ALL - 1);
    echo_numbers(&rig, 0, 10);
    WAIT_UNTIL(published().events == RK_EVENTS_KEPT); /* so the supervisor runs */
    json_t *shown = json_at(rkctl("status", "--json").json, "runtimes.0.events");
    MUST_EQUAL(json_integer_value(json_at(shown, "0.number")), ALL - RK_EVENTS_KEPT + 1);
    cr_expect_str_eq(text_at(shown, "31.text"), "0 to go");
    held_back = false;
    finish_rig(&rig); /* which waits for the rest */
    MUST_EQUAL(heard, 1 + BACKLOG);
    MUST_EQUAL(last_number, ALL);
    MUST_EQUAL(gaps, 1);
}

Test(events, without_a_callback_the_latest_can_be_asked_for)
{
    struct rig rig = open_watched(NULL, 0);
    rk_event event = { .size = sizeof event };
    MUST_EQUAL(rk_get_event(rig.runtime, 0, &event), -EAGAIN);
    emit(&rig, RK_EVENTS_KEPT + 5);
    for (uint64_t number = 6; number <= RK_EVENTS_KEPT + 5; number++) {
        MUST(rk_get_event(rig.runtime, event.number, &event));
        MUST_EQUAL(event.number, number);
    }
    cr_expect_str_eq(event.text, "0 to go");
    MUST_EQUAL(rk_get_event(rig.runtime, event.number, &event), -EAGAIN);
    MUST_EQUAL(rk_get_event(rig.runtime, UINT64_MAX, &event), -EAGAIN);
    finish_rig(&rig);
}

Test(events, closing_outlasts_a_stuck_callback_and_leaves_it_its_handles)
{
    static struct rig rig; /* what is left allocated stays reachable */
    rig = open_watched(count_event, 200 * MILLISECOND);
    held_back = true;
    emit(&rig, 2);
    WAIT_UNTIL(entered);
    send_numbers(rig.sender, 0, 5);
    MUST_EQUAL(rk_close(rig.runtime), -ETIMEDOUT);
    MUST_EQUAL(stats_folder_entries(), 0);
    expect_numbers(rig.receiver, 0, 5);
    held_back = false;
    WAIT_UNTIL(heard);
}

Test(events, health_answers_while_the_graph_is_locked_and_agrees_with_rkctl)
{
    struct rig rig =
        open_rig(&number_module, "recount",
                 &(struct rig_opts){ .runtime = { .name = "pipe", .backend = RK_BACKEND_SIMD },
                                     .unstarted = true });
    rk_health health = health_of(rig.runtime);
    cr_expect(!health.ready && !published().ready);
    expect_holds(health.reason, "rk_start()");
    MUST(rk_start(rig.runtime));
    health = health_of(rig.runtime);
    cr_expect(health.ready && health.state == RK_RUNNING && !health.reason[0]);

    rk_receiver *unread = open_receiver(rig.actor, &(rk_receiver_opts){ .capacity = 2 });
    send_numbers(rig.sender, 0, 9);
    int64_t sent_at = rk_now_ns();
    WAIT_UNTIL(published().collected_ns > sent_at);
    MUST(rk_graph_lock(rig.runtime));
    WAIT_UNTIL(!health_of(rig.runtime).ready);
    MUST_EQUAL(health_of(rig.runtime).state, RK_STALLED);
    MUST_EQUAL(published().state, RK_STALLED);
    MUST_EQUAL(rkctl("health", "pipe").code, 1);
    rk_graph_unlock(rig.runtime);

    expect_numbers(unread, 0, 9);
    expect_numbers(rig.receiver, 0, 9);
    WAIT_UNTIL(health_of(rig.runtime).ready);
    finish_rig(&rig);
}

Test(events, restarts_and_then_a_failure_reach_callback_health_and_rkctl)
{
    struct rig rig = open_rig(
        &number_module, "echo",
        &(struct rig_opts){
            .runtime = { .name = "pipe", .backend = RK_BACKEND_SIMD, .on_event = count_event },
            .actor = { .on_error = RK_ERROR_RESTART, .max_restarts = 1 } });
    MUST(try_number(rig.sender, FAILING_NUMBER, PATIENCE));
    WAIT_UNTIL(heard == 1);
    MUST_EQUAL(seen.event.kind, RK_EVENT_RESTART);
    cr_expect(health_of(rig.runtime).ready);
    MUST(try_number(rig.sender, FAILING_NUMBER, PATIENCE));
    WAIT_UNTIL(heard == 2);
    MUST_EQUAL(seen.event.kind, RK_EVENT_FAILURE);

    rk_actor_stats stats = actor_stats(rig.actor);
    rk_health health = health_of(rig.runtime);
    cr_expect(stats.restarts == 1 && stats.cause[0] && !health.ready);
    expect_holds(health.reason, stats.cause);
    struct outcome run = rkctl("status", "--json");
    MUST_EQUAL(run.code, 1);
    cr_expect_str_eq(text_at(run.json, "runtimes.0.actors.0.cause"), stats.cause);
    cr_expect_str_eq(text_at(run.json, "runtimes.0.reason"), health.reason);
    run = rkctl("pause", "pipe", "echo");
    MUST_EQUAL(run.code, 1);
    expect_holds(run.errors, stats.cause);

    spawn_actor(rig.runtime, "echo", &(rk_actor_opts){ .name = "echo" });
    WAIT_UNTIL(published().ready);
    MUST_EQUAL(rkctl("status").code, 0);
    MUST_EQUAL(rk_close(rig.runtime), -EIO);
}
