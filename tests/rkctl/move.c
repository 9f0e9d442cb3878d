/* rkctl move, and what rkctl shows of a failover, while messages flow. */
#include <pthread.h>
#include <stdatomic.h>

#include "program.h"
#include "support/numbers.h"

TestSuite(move, .init = stats_folder_make, .fini = stats_folder_remove);

static struct rig rig;
static pthread_t sending, receiving;
static atomic_bool enough;
static atomic_uint_fast64_t sent, received;
static int send_status, receive_status;

static void *send_on(void *unused)
{
    while (!enough && !(send_status = try_number(rig.sender, sent, PATIENCE)))
        sent++;
    int closed = rk_sender_close(rig.sender);
    send_status = send_status ? send_status : closed;
    return unused;
}

/* "recount" numbers its replies from its state, so a wrong one shows any loss. */
static void *receive_on(void *unused)
{
    numbered message;
    while (!(receive_status = rk_recv(rig.receiver, &message, sizeof message, NULL, PATIENCE)) &&
           is_numbered(&message, received))
        received++;
    return unused;
}

static void let_some_pass(void)
{
    uint64_t goal = received + 100; /* more than the rings hold */
    WAIT_UNTIL(received >= goal);
}

static void start_traffic(rk_event_fn *on_event)
{
    rig = open_rig(&number_module, "recount",
                   &(struct rig_opts){ .runtime = { .name = "pipe", .on_event = on_event },
                                       .sender.capacity = 15,
                                       .receiver.capacity = 15 });
    MUST(pthread_create(&sending, NULL, send_on, NULL));
    MUST(pthread_create(&receiving, NULL, receive_on, NULL));
    let_some_pass();
}

static void end_traffic(void)
{
    let_some_pass();
    enough = true;
    MUST(pthread_join(sending, NULL));
    MUST(pthread_join(receiving, NULL));
    MUST_EQUAL(send_status, 0);
    MUST_EQUAL(receive_status, -ENODATA);
    MUST_EQUAL(received, sent);
    MUST(rk_close(rig.runtime));
}

static json_t *status_with_events(size_t count)
{
    json_t *shown;
    WAIT_UNTIL((shown = json_at(rkctl("status", "--json").json, "runtimes.0"),
                json_array_size(json_at(shown, "events")) >= count));
    return shown;
}

static void must_succeed(struct outcome run)
{
    cr_assert_eq(run.code, 0, "%s%s", run.out, run.errors);
}

Test(move, an_actor_goes_to_and_fro_and_nothing_is_lost)
{
    enum { MOVES = 6 };
    start_traffic(NULL);
    for (int at = 0; at < MOVES; at++) {
        rk_backend to = at % 2 ? RK_BACKEND_CUDA : RK_BACKEND_SIMD;
        must_succeed(rkctl("move", "pipe", "recount", rk_backend_name(to)));
        MUST_EQUAL(actor_stats(rig.actor).backend, to);
        let_some_pass();
    }
    json_t *shown = status_with_events(MOVES);
    cr_expect_str_eq(text_at(shown, "events.5.kind"), "move");
    cr_expect_str_eq(text_at(shown, "events.5.actor"), "recount");
    cr_expect_str_eq(text_at(shown, "actors.0.backend"), "cuda");

    must_succeed(rkctl("pause", "pipe", "recount"));
    must_succeed(rkctl("move", "pipe", "recount", "simd"));
    MUST_EQUAL(actor_stats(rig.actor).state, RK_ACTOR_PAUSED);
    must_succeed(rkctl("resume", "pipe", "recount"));
    end_traffic();
}

Test(move, an_actor_goes_to_a_device_by_its_name)
{
    MUST(setenv("GPUSIM_DEVICES", "2", 1));
    require_simulator();
    start_traffic(NULL);
    must_succeed(rkctl("move", "pipe", "recount", "cuda:1"));
    let_some_pass();
    json_t *shown = status_with_events(1);
    cr_expect_str_eq(text_at(shown, "actors.0.device"), "cuda:1");
    cr_expect_str_eq(text_at(shown, "actors.0.backend"), "cuda");
    cr_expect_str_eq(text_at(shown, "kernel.device_name"), "cuda:0");
    cr_expect_str_eq(text_at(shown, "kernels.1.device_name"), "cuda:1");
    expect_holds(rkctl("status").out, "recount  cuda:1");
    expect_holds(rkctl("metrics").out, "gpu=\"cuda:1\"");

    struct outcome run = rkctl("move", "pipe", "recount", "cuda:2");
    MUST_EQUAL(run.code, 1);
    expect_holds(run.errors, "no CUDA device 2");
    MUST_EQUAL(rkctl("move", "pipe", "recount", "cuda:0,simd").code, 2);

    SIMULATOR(gpusim_arm_fault_on)(1, GPUSIM_ECC, 1000);
    cr_expect_str_eq(text_at(status_with_events(2), "actors.0.device"), "simd");
    MUST_EQUAL(rkctl("health", "pipe", "--gpu").code, 1);
    end_traffic();
}

static atomic_int fallbacks;
static rk_health health_then = { .size = sizeof health_then };

static void note_fallback(void *context, rk_runtime *runtime, rk_actor *actor,
                          const rk_event *event)
{
    (void)context, (void)actor;
    if (event->kind == RK_EVENT_FALLBACK && rk_get_health(runtime, &health_then) == 0)
        fallbacks++;
}

Test(move, after_a_failover_it_is_degraded_but_ready_and_there_is_no_way_back)
{
    require_simulator();
    start_traffic(note_fallback);
    WAIT_UNTIL(rkctl("health", "pipe", "--gpu").code == 0);
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 1000);
    WAIT_UNTIL(fallbacks);
    cr_expect(health_then.state == RK_DEGRADED && health_then.ready && health_then.reason[0]);
    cr_expect_str_eq(text_at(status_with_events(1), "events.0.kind"), "fallback");
    must_succeed(rkctl("health", "pipe"));
    MUST_EQUAL(rkctl("health", "pipe", "--gpu").code, 1);
    struct outcome run = rkctl("move", "pipe", "recount", "cuda");
    MUST_EQUAL(run.code, 1);
    expect_holds(run.errors, "GPU");
    end_traffic();
    MUST_EQUAL(fallbacks, 1);
}
