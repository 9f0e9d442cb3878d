/* When a worker rests between the batches of a stream. The tests give the times, and a rest sees no
 * time pass unless they say so. */
#include <rk/actor.h>

#include "engine/cpu/simd.h"
#include "graph/roster.h"
#include "ring/distance.h"
#include "support/support.h"

#define NS_A_CYCLE (UINT64_C(1) << 32)

static struct rk_ring ring;
static struct rk_input input = { .ring.owner = &ring };
static struct rk_distance distance;
static uint64_t now;

/* True if a rest follows any of these batches. */
static bool rests_after(int batches, uint32_t messages, uint64_t gap_ns)
{
    bool has_rested = false;
    while (batches--) {
        rk_distance_end_rest(&distance);
        input.next += messages;
        rk_distance_note(&distance, &input, now += messages * gap_ns, NS_A_CYCLE);
        has_rested |= distance.resting != NULL;
    }
    return has_rested;
}

static void begin_endless_rest(void)
{
    rk_show_waits(&ring.waits);
    cr_assert(rests_after(100, 8, 10));
    distance.cycle_scale = 0;
    cr_assert(rk_distance_rests(&distance, &input));
}

Test(distance, is_kept_only_from_a_long_and_dense_stream)
{
    rk_show_waits(&ring.waits);
    cr_assert_not(rests_after(1000, 8, RK_DENSE_GAP_NS));
    for (int burst = 0; burst < 100; burst++) {
        now += MILLISECOND;
        cr_assert_not(rests_after(RK_DENSE_MESSAGES / 8, 8, 1));
    }
    cr_assert(rests_after(1, 8, 1));
}

Test(distance, is_not_kept_from_a_sender_that_is_unknown)
{
    cr_assert_not(rests_after(1000, 8, 10));
}

Test(distance, is_not_kept_from_a_sender_that_waits_for_answers)
{
    rk_show_waits(&ring.waits);
    for (int burst = 0; burst < 1000; burst++) {
        rk_count_wait();
        cr_assert_not(rests_after(1, 32, 10));
    }
}

Test(distance, ends_when_the_sender_waits)
{
    begin_endless_rest();
    rk_count_wait();
    cr_assert_not(rk_distance_rests(&distance, &input));
}

Test(distance, ends_in_time)
{
    begin_endless_rest();
    distance.noted_at = rk_cycles();
    distance.cycle_scale = rk_cycle_scale();
    sleep_ns(MILLISECOND);
    cr_assert_not(rk_distance_rests(&distance, &input));
}

Test(distance, holds_up_no_other_input)
{
    begin_endless_rest();
    cr_assert_not(rk_distance_rests(&distance, &(struct rk_input){ 0 }));
}

/* Its times would prolong the rest, and it has no count of waits to end that. */
Test(distance, ends_when_a_stream_from_an_unknown_sender_comes_between)
{
    static struct rk_ring other_ring;
    struct rk_input other = { .ring.owner = &other_ring };
    begin_endless_rest();
    for (int batch = 0; batch < RK_DENSE_MESSAGES; batch++) {
        other.next += 8;
        rk_distance_note(&distance, &other, ++now, 0);
    }
    cr_assert_not(rk_distance_rests(&distance, &input));
}

static struct rk_shard *shard;

/* On its worker's thread, it begins a rest that no time ends. */
RK_LANE_ACTOR(drowsy, rk_none, rk_none, uint64_t, uint64_t)
{
    static const uint32_t waits;
    ((struct rk_simd_executor *)shard->executor)->distance =
        (struct rk_distance){ .resting = shard->inputs, .waits = &waits };
    *out = *in;
    return 1;
}

RK_MODULE(distance_module, drowsy);

Test(distance, hides_no_message_from_a_worker_that_goes_to_sleep)
{
    struct rig rig = open_rig(&distance_module, "drowsy",
                              &(struct rig_opts){ .runtime.backend = RK_BACKEND_SIMD });
    {
        RK_PINNED rk_actor *actor = NULL;
        MUST(rk_actor_pin(rig.actor, &actor));
        shard = actor->shards;
    }
    for (uint64_t number = 0, reply; number < 20; number++) {
        MUST(rk_send(rig.sender, 0, &number, sizeof number, PATIENCE));
        receive(rig.receiver, &reply, sizeof reply);
        MUST_EQUAL(reply, number);
    }
    finish_rig(&rig);
}
