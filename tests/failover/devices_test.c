/* Naming devices, opening them, and spreading an actor over several. */
#include "line.h"

TestSuite(devices, .init = simulate_two_gpus);

static int try_spawn(rk_runtime *runtime, const char *devices, uint32_t shards)
{
    rk_actor *actor;
    return rk_spawn(runtime, "sum", RK_OPTS(rk_actor_opts, .shards = shards, .device = devices),
                    &actor);
}

static rk_kernel_stats kernel_at(rk_runtime *runtime, size_t index)
{
    rk_kernel_stats kernel = RK_INIT(rk_kernel_stats);
    MUST(rk_get_kernel_stats_at(runtime, index, &kernel));
    return kernel;
}

Test(devices, bad_names_are_refused_and_change_nothing)
{
    static const char *const bad[] = { "",        "gpu",     "cuda:",    "cuda:x",  "cuda:-1",
                                       "cuda:01", "simd:0",  "cuda:100", "cuda:0,", ",simd",
                                       "CUDA:0",  "cuda:0 ", "auto",     "cuda:0:1" };
    struct line line = open_line(&(struct line_opts){ .actor.shards = 2 });
    for (size_t at = 0; at < COUNT_OF(bad); at++) {
        MUST_FAIL(try_spawn(line.runtime, bad[at], 2), -EINVAL, "names no device");
        MUST_FAIL(rk_move_to(line.actors[0], bad[at]), -EINVAL, "names no device");
    }
    MUST_FAIL(rk_move_to(line.actors[0], NULL), -EINVAL, "NULL");
    MUST_FAIL(try_spawn(line.runtime, "cuda:0,simd", 0), -EINVAL, "has 1 shard;");
    MUST_FAIL(rk_move_to(line.actors[0], "cuda:0,simd,simd"), -EINVAL, "has 2 shards");
    MUST_FAIL(try_spawn(line.runtime,
                        "simd,simd,simd,simd,simd,simd,simd,simd,simd,simd,simd,simd,simd,simd,"
                        "simd,simd,simd",
                        17),
              -EINVAL, "at most 16");
    MUST_FAIL(try_spawn(line.runtime, "cuda:2", 1), -ENODEV, "no CUDA device 2");
    MUST_FAIL(rk_move_to(line.actors[0], "simd,cuda:2"), -ENODEV, "cuda:2");
    expect_devices(line.actors[0], "cuda:0");
    echo_notes(&line, 3);
    close_line(&line);
}

Test(devices, a_runtime_on_simd_workers_refuses_them_unless_the_environment_overrides)
{
    MUST(unsetenv("RK_BACKEND"));
    rk_runtime *runtime =
        open_runtime(&failover_actors, &(rk_runtime_opts){ .backend = RK_BACKEND_SIMD });
    MUST_FAIL(try_spawn(runtime, "cuda:1", 1), -ENODEV, "RK_BACKEND_SIMD");
    MUST(rk_close(runtime));

    MUST(setenv("RK_BACKEND", "simd", 1));
    struct line line = open_line(&(struct line_opts){ .devices = { "cuda:1" } });
    expect_devices(line.actors[0], "simd");
    MUST_FAIL(try_spawn(line.runtime, "cuda:x", 1), -EINVAL, "names no device");
    MUST_FAIL(rk_move_to(line.actors[0], "cuda:1"), -ENODEV, "RK_BACKEND_SIMD");
    close_line(&line);
}

Test(devices, a_runtime_that_opened_without_cuda_does_not_take_it_up)
{
    MUST(unsetenv("RK_BACKEND"));
    rk_runtime *runtime = open_runtime(&failover_actors, &(rk_runtime_opts){ .device = 7 });
    MUST_FAIL(try_spawn(runtime, "cuda:0", 1), -ENODEV, "cannot take it up later");
    cr_expect(strstr(rk_last_error(), "no CUDA device 7"), "%s", rk_last_error());
    MUST(rk_close(runtime));
}

Test(devices, one_opens_when_it_is_named_and_does_not_become_the_default)
{
    struct line line = open_line(&(struct line_opts){ .runtime.device = 1 });
    rk_kernel_stats kernel = RK_INIT(rk_kernel_stats);
    expect_devices(line.actors[0], "cuda:1");
    MUST_FAIL(rk_get_kernel_stats_at(line.runtime, 1, &kernel), -ENODEV, "no further GPU");

    struct line other = add_line(line.runtime, &(struct line_opts){ .devices = { "cuda:0" } });
    echo_notes(&other, 3);
    MUST(rk_drain(other.actors[0], PATIENCE));
    kernel = kernel_at(line.runtime, 1);
    cr_expect_str_eq(kernel.device_name, "cuda:0");
    cr_expect(kernel.launches && kernel.messages_done == 3 && kernel.device == 0);
    MUST_EQUAL(kernel_at(line.runtime, 0).messages_accepted, 0);

    expect_devices(spawn_actor(line.runtime, "sum", NULL), "cuda:1");
    MUST(rk_move(other.actors[0], RK_BACKEND_CUDA));
    expect_devices(other.actors[0], "cuda:1");
    finish_line(&other);
    close_line(&line);
}

Test(devices, a_suspension_holds_one_that_opens_meanwhile)
{
    struct line line = open_line(&(struct line_opts){ 0 });
    MUST(rk_gpu_suspend(line.runtime, PATIENCE));
    MUST(rk_move_to(line.actors[0], "cuda:1"));
    MUST(rk_gpu_suspend(line.runtime, PATIENCE));
    send_notes(&line, 1);
    MUST(rk_gpu_resume(line.runtime));
    MUST_EQUAL(try_note(&line, 50 * MILLISECOND), -ETIMEDOUT);
    MUST_EQUAL(kernel_at(line.runtime, 1).launches, 0);
    MUST(rk_gpu_resume(line.runtime));
    close_line(&line);
}

/* Each note is answered before the next, as shards keep no order among themselves. */
Test(devices, shards_spread_in_turn_and_move_with_their_state)
{
    static const char *const moves[][2] = { { "cuda:1,cuda:0", "cuda:1,cuda:0" },
                                            { "cuda:1,simd,cuda:1,simd", "cuda:1,simd" },
                                            { "simd,cuda,cuda:1", "simd,cuda:0,cuda:1" },
                                            { "cuda:1", "cuda:1" } };
    struct line line =
        open_line(&(struct line_opts){ .stages = 2,
                                       .actor = { .shards = 4, .spread = RK_SPREAD_MODULO },
                                       .devices = { "cuda:0,cuda:1,simd", "cuda:1" } });
    expect_devices(line.actors[0], "cuda:0,cuda:1,simd");
    echo_notes(&line, KEYS);
    cr_expect(kernel_at(line.runtime, 0).launches && kernel_at(line.runtime, 1).launches);
    for (size_t at = 0; at < COUNT_OF(moves); at++) {
        MUST(rk_move_to(line.actors[0], moves[at][0]));
        expect_devices(line.actors[0], moves[at][1]);
        echo_notes(&line, KEYS);
    }
    close_line(&line);
}

Test(devices, buffers_keep_an_actor_on_the_default_gpu)
{
    rk_runtime *runtime = open_runtime(&failover_actors, NULL);
    rk_actor *actor;
    const rk_buffer_binding buffer = { .device = 4096 };
    MUST_FAIL(
        rk_spawn(runtime, "look_up",
                 RK_OPTS(rk_actor_opts, .buffers = &buffer, .buffer_count = 1, .device = "cuda:1"),
                 &actor),
        -ENODEV, "no device address there");
    MUST(rk_close(runtime));
}

/* Every stage's ring holds notes when the snapshot is taken. */
Test(devices, a_snapshot_restores_onto_other_devices)
{
    struct line_opts opts = { .stages = 3,
                              .capacity = 4,
                              .devices = { "cuda:1", "cuda:0", "cuda:1" } };
    struct line line = open_line(&opts);
    rk_snapshot *snapshot;
    echo_notes(&line, 3);
    send_notes(&line, 40);
    MUST(rk_snapshot_take(line.runtime, &snapshot));
    MUST(rk_close(line.runtime));

    opts = (struct line_opts){
        .stages = 3, .capacity = 4, .devices = { "cuda:0", "cuda:1", "simd" }, .unstarted = true
    };
    const struct line next = open_line(&opts);
    MUST(rk_restore(next.runtime, snapshot));
    MUST(rk_start(next.runtime));
    rk_snapshot_free(snapshot);
    line.runtime = next.runtime;
    line.sender = next.sender;
    line.receiver = next.receiver;
    memcpy(line.actors, next.actors, sizeof line.actors);
    close_line(&line);
}
