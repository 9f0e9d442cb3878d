/* Edges between two GPUs, and the loss of either, at chosen moments. */
#include "engine/cuda/cuda.h"
#include "graph/graph.h"
#include "line.h"

TestSuite(two_gpus, .init = simulate_two_gpus);

enum { CAPACITY = 3, OVER_CAPACITY = 40 };

/* There and back again. */
static struct line open_across(rk_runtime_opts runtime)
{
    return open_line(&(struct line_opts){ .runtime = runtime,
                                          .stages = 3,
                                          .capacity = CAPACITY,
                                          .devices = { "cuda:0", "cuda:1", "cuda:0" } });
}

static void strike_on(int gpu, enum gpusim_fault kind)
{
    SIMULATOR(gpusim_arm_fault_on)(gpu, kind, 0);
}

static void await_takeover(rk_actor *actor)
{
    WAIT_UNTIL(actor_stats(actor).backend == RK_BACKEND_SIMD);
}

/* Each GPU's own threads need its lock for all that they do. */
Test(two_gpus, a_message_passes_between_them_without_a_host_thread)
{
    struct line line =
        open_across((rk_runtime_opts){ .residency = RK_RESIDENT, .spin_ns = RK_FOREVER });
    struct rk_cuda *gpus[] = { (struct rk_cuda *)line.runtime->engines.all[1],
                               (struct rk_cuda *)line.runtime->engines.all[2] };
    echo_notes(&line, 1);
    for (size_t at = 0; at < COUNT_OF(gpus); at++)
        MUST(pthread_mutex_lock(&gpus[at]->lock));
    echo_notes(&line, 3 * CAPACITY);
    for (size_t at = 0; at < COUNT_OF(gpus); at++)
        MUST(pthread_mutex_unlock(&gpus[at]->lock));
    close_line(&line);
}

/* Each ring holds 7 notes, retained ones included, and each kernel exits whenever it can. */
Test(two_gpus, each_wakes_the_other_for_input_and_for_room)
{
    struct line line =
        open_across((rk_runtime_opts){ .residency = RK_EVENT_DRIVEN, .retention = 2 });
    for (int round = 0; round < 4; round++) {
        send_notes(&line, 4 * CAPACITY);
        expect_all(&line);
    }
    close_line(&line);
}

Test(two_gpus, without_checkpoints_an_edge_holds_only_its_capacity)
{
    struct line line = open_across((rk_runtime_opts){ .recovery = RK_RECOVERY_STOP });
    MUST(rk_pause(line.actors[1]));
    send_notes(&line, 2 * CAPACITY);
    MUST_EQUAL(try_deed(&line, COUNT, 50 * MILLISECOND), -ETIMEDOUT);
    MUST(rk_resume(line.actors[1]));
    close_line(&line);
}

static void overfill(struct line *line)
{
    MUST(rk_pause(line->actors[1]));
    send_notes(line, OVER_CAPACITY);
    MUST(rk_drain(line->actors[0], PATIENCE));
}

Test(two_gpus, moves_carry_an_edge_that_is_over_its_capacity)
{
    struct line line = open_across((rk_runtime_opts){ 0 });
    overfill(&line);
    MUST(rk_move_to(line.actors[1], "cuda:0"));
    MUST(rk_move_to(line.actors[0], "simd"));
    MUST(rk_move_to(line.actors[1], "simd"));
    MUST(rk_resume(line.actors[1]));
    close_line(&line);
}

/* With a retention of 2 the edge holds 7 notes, and the sender's ring holds its capacity. */
static void expect_usual_room(struct line *line)
{
    MUST(rk_pause(line->actors[1]));
    send_notes(line, 7 + CAPACITY);
    MUST_EQUAL(try_deed(line, COUNT, 200 * MILLISECOND), -ETIMEDOUT);
    MUST(rk_resume(line->actors[1]));
}

/* Or each restart behind a slow consumer would make it larger again. */
Test(two_gpus, an_edge_that_is_restored_over_its_capacity_gets_no_more_room)
{
    struct line line = open_across((rk_runtime_opts){ 0 });
    rk_snapshot *snapshot;
    overfill(&line);
    MUST(rk_snapshot_take(line.runtime, &snapshot));
    MUST(rk_resume(line.actors[1]));
    expect_all(&(struct line){ .receiver = line.receiver, .stages = 3, .sent = line.sent });
    MUST(rk_close(line.runtime));

    const uint64_t sent = line.sent;
    line = open_line(&(struct line_opts){ .runtime.retention = 2,
                                          .stages = 3,
                                          .capacity = CAPACITY,
                                          .devices = { "cuda:0", "cuda:1", "cuda:0" },
                                          .unstarted = true });
    line.sent = sent;
    MUST(rk_restore(line.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(line.runtime));
    MUST(rk_resume(line.actors[1]));
    expect_all(&line);
    expect_usual_room(&line);
    close_line(&line);
}

static void lose_one(int gpu, enum gpusim_fault kind)
{
    struct line line = open_across((rk_runtime_opts){
        .residency = RK_RESIDENT, .silence_ns = kind == GPUSIM_ECC ? 0 : 2 * SILENCE });
    echo_notes(&line, 4);
    send_notes(&line, OVER_CAPACITY);
    strike_on(gpu, kind);
    await_takeover(line.actors[gpu]);
    SIMULATOR(gpusim_wake_zombie)();
    expect_all(&line);
    echo_notes(&line, 4);
    expect_devices(line.actors[!gpu], gpu ? "cuda:0" : "cuda:1");
    const rk_runtime_stats stats = runtime_stats(line.runtime);
    MUST_EQUAL(stats.state, RK_DEGRADED);
    MUST_EQUAL(stats.backend, gpu ? RK_BACKEND_CUDA : RK_BACKEND_SIMD);
    cr_expect(strstr(stats.fallback, gpu ? "(cuda:1)" : "(cuda:0)"), "%s", stats.fallback);
    MUST_FAIL(rk_move_to(line.actors[!gpu], gpu ? "cuda:1" : "cuda:0"), -ENODEV, "was lost");

    send_notes(&line, 2 * CAPACITY);
    strike_on(!gpu, GPUSIM_ECC);
    await_takeover(line.actors[!gpu]);
    const rk_runtime_stats later = runtime_stats(line.runtime);
    cr_expect(strstr(later.fallback, "(cuda:0)") && strstr(later.fallback, "(cuda:1)"));
    close_line(&line);
}

Test(two_gpus, the_second_goes_on_when_the_first_faults_until_it_faults_too)
{
    lose_one(0, GPUSIM_ECC);
}

Test(two_gpus, the_first_goes_on_when_the_second_is_a_zombie_until_it_faults_too)
{
    lose_one(1, GPUSIM_ZOMBIE);
}

/* The takeover from the first waits for the second, which never stops. The rings have come round
 * since its launch, so only its checkpoint tells where it stands. */
Test(two_gpus, one_hangs_while_the_other_is_taken_over)
{
    struct line line = open_across(
        (rk_runtime_opts){ .residency = RK_RESIDENT, .retention = 2, .silence_ns = 2 * SILENCE });
    echo_notes(&line, OVER_CAPACITY);
    send_notes(&line, 4 * CAPACITY);
    strike_on(1, GPUSIM_HANG);
    strike_on(0, GPUSIM_ECC);
    await_takeover(line.actors[0]);
    expect_devices(line.actors[1], "simd");
    close_line(&line);
}

static bool has_exited(struct rk_cuda *cuda)
{
    MUST(pthread_mutex_lock(&cuda->lock));
    const bool runs = cuda->running;
    MUST(pthread_mutex_unlock(&cuda->lock));
    return !runs;
}

/* Both kernels have exited, ahead of their checkpoints. Taken over alone, the first GPU would leave
 * out of the new edge what the second has read and must read again. */
Test(two_gpus, both_go_back_to_their_checkpoints_when_they_are_lost_together)
{
    struct line line =
        open_across((rk_runtime_opts){ .residency = RK_EVENT_DRIVEN, .checkpoint_ns = RK_FOREVER });
    echo_notes(&line, 4);
    for (uint32_t gpu = 1; gpu <= 2; gpu++) {
        struct rk_cuda *cuda = (struct rk_cuda *)line.runtime->engines.all[gpu];
        WAIT_UNTIL(has_exited(cuda));
    }
    strike_on(1, GPUSIM_ECC);
    strike_on(0, GPUSIM_ECC);
    echo_notes(&line, 4);
    expect_devices(line.actors[1], "simd");
    close_line(&line);
}

Test(two_gpus, a_takeover_keeps_an_edge_that_is_over_its_capacity)
{
    struct line line = open_across((rk_runtime_opts){ .residency = RK_RESIDENT });
    overfill(&line);
    strike_on(0, GPUSIM_ECC);
    await_takeover(line.actors[0]);
    MUST(rk_resume(line.actors[1]));
    close_line(&line);
}

Test(two_gpus, a_shard_that_was_taken_over_moves_to_the_other_unless_a_receiver_holds_it)
{
    struct line line = open_across((rk_runtime_opts){ .residency = RK_RESIDENT });
    echo_notes(&line, 2);
    strike_on(0, GPUSIM_ECC);
    await_takeover(line.actors[0]);
    MUST(rk_move(line.actors[0], RK_BACKEND_CUDA));
    expect_devices(line.actors[0], "cuda:1");
    MUST_FAIL(rk_move_to(line.actors[2], "cuda:1"), -ENODEV, "fit only for the host");
    echo_notes(&line, 2);

    MUST(rk_receiver_close(line.receiver));
    line.receiver = open_receiver(line.actors[2], NULL);
    MUST(rk_receiver_close(line.receiver));
    line.receiver = open_receiver(line.actors[2], NULL);
    MUST(rk_move_to(line.actors[2], "cuda:1"));
    echo_notes(&line, 2);
    close_line(&line);
}

/* The first GPU pinned the sender's ring, which the second could still write when it wakes. */
Test(two_gpus, a_silent_one_keeps_the_memory_that_the_other_gave)
{
    struct line line = open_line(
        &(struct line_opts){ .runtime = { .residency = RK_RESIDENT, .silence_ns = 2 * SILENCE } });
    MUST(rk_move_to(line.actors[0], "cuda:1"));
    echo_notes(&line, 2);
    strike_on(1, GPUSIM_ZOMBIE);
    send_notes(&line, 2);
    await_takeover(line.actors[0]);
    expect_all(&line);
    MUST(rk_receiver_close(line.receiver));
    MUST_FAIL(rk_move_to(line.actors[0], "cuda:0"), -ENODEV, "fit only for the host");
    MUST(rk_close(line.runtime));

    struct rk_driver cu;
    char why[RK_TEXT_SIZE];
    void *context;
    cr_assert(rk_driver_load(&cu, why, sizeof why), "%s", why);
    MUST_EQUAL(cu.cuDevicePrimaryCtxRetain(&context, 1), 0);
    MUST_EQUAL(cu.cuCtxSetCurrent(context), 0);
    SIMULATOR(gpusim_wake_zombie)();
    MUST_EQUAL(cu.cuCtxSynchronize(), 0); /* and no illegal address */
}

/* The shard on the other GPU keeps its table. */
Test(two_gpus, a_fresh_start_empties_only_the_lost_shards)
{
    struct line line = open_line(
        &(struct line_opts){ .runtime = { .residency = RK_RESIDENT, .recovery = RK_RECOVERY_FRESH },
                             .actor = { .shards = 2, .spread = RK_SPREAD_MODULO },
                             .devices = { "cuda:0,cuda:1" } });
    echo_notes(&line, 2 * KEYS);
    MUST(rk_drain(line.actors[0], PATIENCE));
    strike_on(0, GPUSIM_ECC);
    await_takeover(line.actors[0]);
    expect_devices(line.actors[0], "simd,cuda:1");
    for (int key = 0; key < KEYS; key += 2)
        line.model[0][key] = (tally){ 0 };
    echo_notes(&line, KEYS);
    close_line(&line);
}
