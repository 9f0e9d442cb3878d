/* Handlers give the same results in OpenCL C as on a SIMD worker. */
#include <math.h>

#include "rig.h"

TestSuite(language, .init = load_layer);

struct twins {
    struct rig on[2]; /* OpenCL, and SIMD workers */
};

static struct twins open_twins(const char *type)
{
    struct twins twins = { { open_rig(&opencl_actors, type, NULL) } };
    struct rig *other = &twins.on[1];
    other->actor =
        spawn_actor(twins.on->runtime, type, &(rk_actor_opts){ .backend = RK_BACKEND_SIMD });
    other->sender = open_sender(other->actor, NULL);
    other->receiver = open_receiver(other->actor, NULL);
    return twins;
}

static void send_to_both(const struct twins *twins, uint64_t key, const void *data, size_t size)
{
    for (int side = 0; side < 2; side++)
        MUST(rk_send(twins->on[side].sender, key, data, size, PATIENCE));
}

/* Ends both streams. Returns how many outputs each had. */
static int expect_same_rest(const struct twins *twins)
{
    for (int side = 0; side < 2; side++)
        MUST(rk_sender_close(twins->on[side].sender));
    for (int count = 0;; count++) {
        digest got[2] = { { 0 } };
        rk_info info[2] = { RK_INIT(rk_info), RK_INIT(rk_info) };
        const int status = rk_recv(twins->on[1].receiver, &got[1], sizeof *got, &info[1], PATIENCE);
        MUST_EQUAL(rk_recv(twins->on[0].receiver, &got[0], sizeof *got, &info[0], PATIENCE),
                   status);
        if (status) {
            MUST_EQUAL(status, -ENODATA);
            MUST(rk_close(twins->on->runtime));
            return count;
        }
        cr_assert(!memcmp(&got[0], &got[1], sizeof *got), "output %d differs", count);
        MUST_EQUAL(info[0].key, info[1].key);
        MUST_EQUAL(info[0].time, info[1].time);
    }
}

Test(language, c_means_what_it_does_on_the_host)
{
    const struct twins twins = open_twins("mix");
    for (uint64_t random = 1, left = 200; left; left--) {
        const uint64_t value = random_below(&random, UINT64_MAX);
        findings got[2];
        send_to_both(&twins, 0, &value, sizeof value);
        for (int side = 0; side < 2; side++)
            receive(twins.on[side].receiver, &got[side], sizeof *got);
        cr_assert(got[0].is_on_opencl && !got[1].is_on_opencl);
        for (int at = 0; at < WHOLE_RESULTS; at++)
            cr_assert_eq(got[0].whole[at], got[1].whole[at], "whole result %d differs", at);
        for (int at = 0; at < REAL_RESULTS; at++)
            cr_assert(fabsf(got[0].real[at] - got[1].real[at]) <= 4e-6f * fabsf(got[1].real[at]),
                      "real result %d differs", at);
    }
    expect_same_rest(&twins);
}

/* It has a GPU's work-groups of 256. */
Test(language, a_wide_team_folds_and_emits_in_order)
{
    layer->looks_like_gpu = true;
    const struct twins twins = open_twins("sift");
    uint64_t random = 2;
    for (int count = 0; count <= VALUES; count += 100) {
        series values = { count };
        for (int at = 0; at < count; at++)
            values.values[at] = (int32_t)random_below(&random, 2000) - 1000;
        send_to_both(&twins, (uint64_t)count % 3, &values, sizeof values);
    }
    rk_kernel_stats kernel = RK_INIT(rk_kernel_stats);
    MUST(rk_get_kernel_stats(twins.on->runtime, &kernel));
    MUST_EQUAL(kernel.block[0], 256);
    cr_assert_gt(expect_same_rest(&twins), 100);
}

/* The calls of a key share one copy of its state in a job, which the table gets only once. */
TEST_IN_BOTH_MODES(language, a_key_may_be_forgotten_and_set_timers_many_times_in_one_job)
{
    const struct twins twins = open_twins("alarm");
    uint64_t random = 3;
    for (int64_t now = 1000; now <= 20000; now += 1000) {
        MUST(rk_gpu_suspend(twins.on->runtime, PATIENCE));
        for (int left = 150; left; left--) {
            const int64_t timers[] = { -1, -1, 0, now + (int64_t)random_below(&random, 2000) };
            const order next = { timers[random_below(&random, 4)], !random_below(&random, 6) };
            send_to_both(&twins, random_below(&random, 25), &next, sizeof next);
        }
        for (int side = 0; side < 2; side++)
            MUST(rk_send_tick(twins.on[side].sender, now + 1000, PATIENCE));
        MUST(rk_gpu_resume(twins.on->runtime));
        MUST(rk_drain(twins.on->actor, PATIENCE));
    }
    cr_assert_gt(expect_same_rest(&twins), 50);
}
