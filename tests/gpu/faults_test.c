/* Losing the GPU in the middle of a stream. */
#include <poll.h>
#include <stdio.h>

#include "program.h"

/* Echoes until the fault strikes. Every reply up to then has to be right. */
static struct rig lose_the_gpu(const char *kind)
{
    char fault[64];
    uint64_t random = test_seed(), number = 0;
    snprintf(fault, sizeof fault, "%s@%d", kind, (int)random_below(&random, 20000));
    setenv("GPUSIM_FAULT", fault, 1);
    require_simulator();
    struct rig rig =
        open_rig(&number_module, "recount",
                 &(struct rig_opts){ .runtime.idle_ns = VERY_LONG, .sender.capacity = 3 });
    numbered message;
    int status;
    while (!(status = try_number(rig.sender, number, PATIENCE)) &&
           !(status = rk_recv(rig.receiver, &message, sizeof message, NULL, PATIENCE)))
        cr_assert(is_numbered(&message, number++) && number < 10000);
    MUST_FAIL(status, -EIO, "the GPU was lost");
    MUST_EQUAL(simulator_totals().faults, 1);
    return rig;
}

/* Messages were left unhandled, and the driver fails every call. */
static void close_degraded(const struct rig *rig)
{
    MUST_EQUAL(rk_close(rig->runtime), -EIO);
}

Test(faults, end_every_wait_and_show_in_the_statistics)
{
    struct rig rig = lose_the_gpu("ecc");
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    MUST_EQUAL(stats.state, RK_DEGRADED);
    cr_assert(strstr(stats.fallback, "error 214"), "the reason is '%s'", stats.fallback);
    MUST_EQUAL(actor_stats(rig.actor).state, RK_ACTOR_FAILED);
    MUST_FAIL(try_number(rig.sender, 0, PATIENCE), -EIO, "error 214");
    MUST_FAIL(try_receive(rig.receiver, 0), -EIO, "error 214");
    close_degraded(&rig);
}

Test(faults, leave_the_workers_for_new_actors)
{
    struct rig rig = lose_the_gpu("illegal");
    rk_actor_opts on_gpu = { .size = sizeof on_gpu, .backend = RK_BACKEND_CUDA };
    MUST_FAIL(rk_spawn(rig.runtime, "recount", &on_gpu, &rig.actor), -ENODEV, "a new process");
    MUST(rk_spawn(rig.runtime, "recount", NULL, &rig.actor));
    MUST_EQUAL(actor_stats(rig.actor).backend, RK_BACKEND_SIMD);
    rig.sender = open_sender(rig.actor, NULL);
    rig.receiver = open_receiver(rig.actor, NULL);
    echo_numbers(&rig, 0, 5);
    close_degraded(&rig);
}

Test(faults, of_a_later_launch_wake_an_event_loop_and_end_a_drain)
{
    setenv("GPUSIM_FAIL", "cuLaunchCooperativeKernel:719@3", 1);
    require_simulator();
    use_cuda(0);
    struct rig rig = open_rig(&number_module, "recount",
                              &(struct rig_opts){ .runtime.residency = RK_EVENT_DRIVEN });
    struct pollfd wanted = { .events = POLLIN };
    int status = 0;
    MUST(rk_receiver_fd(rig.receiver, &wanted.fd));
    for (uint64_t number = 0; !status && number < 3; number++) {
        send_numbers(rig.sender, number, number + 1);
        while ((status = try_receive(rig.receiver, 0)) == -EAGAIN)
            MUST_EQUAL(poll(&wanted, 1, PATIENCE / MILLISECOND), 1);
        MUST_CU(cuCtxSynchronize());
    }
    MUST_FAIL(status, -EIO, "cuLaunchCooperativeKernel");
    MUST_EQUAL(rk_drain(rig.actor, PATIENCE), -EIO);
    close_degraded(&rig);
}
