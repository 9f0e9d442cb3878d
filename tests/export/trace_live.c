/* `rkctl trace` on a real chain, whose middle actor computes for 1 ms and reduces for 0.25 ms. */
#include <signal.h>

#include "slices.h"

extern const rk_module export_module;

enum { MESSAGES = 20 };

TestSuite(trace_live, .init = stats_folder_make, .fini = stats_folder_remove);

static const struct {
    const char *actor, *stage;
} journey[] = { { "first", "input" },    { "first", "compute" }, { "middle", "input" },
                { "middle", "compute" }, { "middle", "reduce" }, { "last", "input" },
                { "last", "compute" },   { "last", "output" } };
enum { FIRST_COMPUTE = 1, MIDDLE_COMPUTE = 3, MIDDLE_REDUCE = 4, LAST_COMPUTE = 6 };

static struct rig open_chain(void)
{
    struct rig rig = { open_runtime(&export_module, &(rk_runtime_opts){ .name = "chain" }) };
    rk_actor *first = spawn_actor(rig.runtime, "keep", &(rk_actor_opts){ .name = "first" });
    rk_actor *middle = spawn_actor(rig.runtime, "slow", &(rk_actor_opts){ .name = "middle" });
    rig.actor = spawn_actor(rig.runtime, "keep", &(rk_actor_opts){ .name = "last" });
    MUST(rk_connect(first, middle, NULL));
    MUST(rk_connect(middle, rig.actor, NULL));
    rig.sender = open_sender(first, NULL);
    rig.receiver = open_receiver(rig.actor, NULL);
    MUST(rk_start(rig.runtime));
    return rig;
}

/* Far enough apart for each to be traced. */
static void send_each(const struct rig *rig, int64_t *before, int64_t *after)
{
    for (int at = 0; at < MESSAGES; at++) {
        uint64_t message = MILLISECOND;
        sleep_ns(5 * MILLISECOND);
        before[at] = rk_now_ns();
        MUST(rk_send(rig->sender, 0, &message, sizeof message, PATIENCE));
        receive(rig->receiver, &message, sizeof message);
        after[at] = rk_now_ns();
        MUST_EQUAL(message, MILLISECOND);
    }
    MUST(rk_drain(rig->actor, PATIENCE));
}

/* The supervisor may take two looks to find a span. */
static void await_spans(void)
{
    for (int look = 0; look < 2; look++) {
        rk_runtime_stats runtime;
        int64_t now = rk_now_ns();
        WAIT_UNTIL(read_figures("chain", &runtime, NULL) == 0 && runtime.collected_ns > now);
    }
}

/* A busy machine only lengthens a slice, so the shortest of each kind tells what it takes. */
Test(trace_live, a_1_ms_handler_is_a_1_ms_slice_of_its_actor)
{
    struct rig rig = open_chain();
    rk_backend backend = actor_stats(rig.actor).backend;
    struct path path = scratch_path("trace.json");
    struct child child = start_tracing("chain", path.text);
    int64_t before[MESSAGES], after[MESSAGES], shortest[COUNT_OF(journey)] = { 0 };
    send_each(&rig, before, after);
    await_spans();
    struct outcome run = end_child(child, SIGINT);
    MUST(rk_close(rig.runtime));
    cr_assert_eq(run.code, 0, "%s", run.errors);
    expect_holds(run.errors, "traced 20 messages in 80 steps; missed none");

    struct trace trace = load_trace(path.text);
    const bool lacks_reduce = backend == RK_BACKEND_OPENCL; /* whose handlers have no clock */
    cr_assert_eq(trace.count, MESSAGES * (COUNT_OF(journey) - lacks_reduce));
    for (int message = 0; message < MESSAGES; message++) {
        const struct slice *previous = NULL;
        for (size_t at = 0; at < COUNT_OF(journey); at++) {
            if (lacks_reduce && at == MIDDLE_REDUCE)
                continue;
            const struct slice *slice =
                find_slice(&trace, message + 1, journey[at].actor, journey[at].stage);
            cr_assert_not_null(slice);
            cr_expect(slice->sent_ns >= before[message] && slice->sent_ns <= after[message]);
            cr_expect(!slice->backend || !strcmp(slice->backend, rk_backend_name(backend)));
            if (!previous || previous->began_ns <= slice->began_ns)
                cr_expect_eq(slice->previous, previous);
            int64_t ns = slice->ended_ns - slice->began_ns;
            shortest[at] = message == 0 || ns < shortest[at] ? ns : shortest[at];
            if (at == MIDDLE_COMPUTE)
                cr_expect_leq(ns, after[message] - before[message]);
            previous = slice;
        }
        cr_expect_leq(previous->ended_ns, after[message]);
    }
    cr_expect_geq(shortest[MIDDLE_COMPUTE], MILLISECOND);
    cr_expect(lacks_reduce || shortest[MIDDLE_REDUCE] >= MILLISECOND / 4);
    cr_expect_lt(shortest[FIRST_COMPUTE], shortest[MIDDLE_COMPUTE]);
    cr_expect_lt(shortest[LAST_COMPUTE], shortest[MIDDLE_COMPUTE]);
    if (backend == RK_BACKEND_SIMD) { /* the simulator takes its own time over a batch */
        cr_expect_lt(shortest[MIDDLE_COMPUTE], 1200 * MICROSECOND);
        cr_expect_lt(shortest[MIDDLE_REDUCE], 450 * MICROSECOND);
        cr_expect_lt(shortest[FIRST_COMPUTE] + shortest[LAST_COMPUTE], 500 * MICROSECOND);
    }
    free_trace(&trace);
}
