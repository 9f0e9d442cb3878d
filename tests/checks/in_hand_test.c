/* An actor that is stalled in a handler names the key that the handler was called for. */
#include <rk/actor.h>

#include "support/support.h"

#define STUCK_KEY UINT64_MAX

enum { BURST = 50 };

static bool is_released;

static void hold_if(bool is_stuck)
{
    while (is_stuck && !__atomic_load_n(&is_released, __ATOMIC_RELAXED))
        sleep_ns(MILLISECOND);
}

RK_LANE_ACTOR(stateless, rk_none, rk_none, int, int)
{
    hold_if(rk_key() == STUCK_KEY);
    return 0;
}

RK_LANE_ACTOR(keyed, rk_none, int, int, int)
{
    hold_if(rk_key() == STUCK_KEY);
    return 0;
}

RK_LANE_ACTOR(ticked, rk_none, int, int, int)
{
    return 0;
}
RK_ON_TICK(ticked)
{
    hold_if(rk_key() == STUCK_KEY);
    return 0;
}

RK_LANE_ACTOR(echo, rk_none, rk_none, int, int)
{
    return 1;
}

RK_MODULE(stuck_module, stateless, keyed, ticked, echo);

static void send_keys(rk_sender *sender, bool has_stuck_key)
{
    for (uint64_t key = 0; key < BURST; key++)
        MUST(rk_send(sender, has_stuck_key && key == 37 ? STUCK_KEY : key, &(int){ 0 }, sizeof(int),
                     PATIENCE));
}

static bool reason_names(rk_runtime *runtime, const char *words)
{
    rk_health health = { .size = sizeof health };
    MUST(rk_get_health(runtime, &health));
    return strstr(health.reason, words);
}

/* An earlier actor on the same worker stalls with it, and is not the one to blame. */
static void expect_key_in_hand(const char *type)
{
    rk_runtime *runtime = open_runtime(&stuck_module, &(rk_runtime_opts){ .workers = 1 });
    rk_actor *bystander = spawn_actor(runtime, "keyed", &(rk_actor_opts){ .name = "bystander" });
    rk_actor *actor = spawn_actor(runtime, type, &(rk_actor_opts){ .name = "stuck" });
    rk_sender *sender = open_sender(actor, &(rk_sender_opts){ .flags = RK_EVENT_TIME });
    rk_sender *other = open_sender(bystander, NULL);
    MUST(rk_start(runtime));
    /* Batches grow with use, and the stuck message is to lie in the middle of one. */
    for (int round = 0; round <= 10; round++) {
        MUST(rk_drain(actor, PATIENCE));
        MUST(rk_pause(actor));
        send_keys(sender, round == 10);
        MUST(rk_send_tick(sender, round + 1, PATIENCE));
        MUST(rk_resume(actor));
    }
    WAIT_UNTIL(actor_stats(actor).state == RK_ACTOR_STALLED);
    send_keys(other, false);
    WAIT_UNTIL(actor_stats(bystander).state == RK_ACTOR_STALLED);

    MUST_EQUAL(actor_stats(actor).has_key_in_hand, 1);
    MUST_EQUAL(actor_stats(actor).key_in_hand, STUCK_KEY);
    MUST_EQUAL(actor_stats(bystander).has_key_in_hand, 0);
    const rk_runtime_stats stats = runtime_stats(runtime);
    cr_assert(strstr(stats.reason, "actor 'stuck' is stalled"), "%s", stats.reason);
    WAIT_UNTIL(reason_names(runtime, "has not returned for key 18446744073709551615"));

    __atomic_store_n(&is_released, true, __ATOMIC_RELAXED);
    MUST(rk_drain(actor, PATIENCE));
    MUST_EQUAL(actor_stats(actor).has_key_in_hand, 0);
    MUST(rk_close(runtime));
}

Test(in_hand, in_a_batch_without_state)
{
    expect_key_in_hand("stateless");
}

Test(in_hand, in_a_batch_with_state)
{
    expect_key_in_hand("keyed");
}

Test(in_hand, in_a_tick_handler)
{
    expect_key_in_hand("ticked");
}

Test(in_hand, an_actor_that_waits_for_its_reader_has_none)
{
    struct rig rig = open_rig(&stuck_module, "echo", &(struct rig_opts){ .receiver.capacity = 8 });
    send_keys(rig.sender, false);
    WAIT_UNTIL(actor_stats(rig.actor).state == RK_ACTOR_STALLED);
    MUST_EQUAL(actor_stats(rig.actor).has_key_in_hand, 0);
    for (int at = 0; at < BURST; at++)
        receive(rig.receiver, &(int){ 0 }, sizeof(int));
    finish_rig(&rig);
}
