/* `rkctl status` watching real runtimes in other processes. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "launch.h"
#include "program.h"

TestSuite(status_live, .init = stats_folder_make, .fini = stats_folder_remove);

#define PATIENCE_NS INT64_C(60000000000)

static json_int_t actor_figure(struct outcome run, const char *path)
{
    json_t *actors = json_at(run.json, "runtimes.0.actors");
    return json_array_size(actors) ? json_integer_value(json_at(json_array_get(actors, 0), path))
                                   : 0;
}

/* Asks until the runtime is in the state, and one of its actor's figures is `least` or more. */
static struct outcome await_status(const char *state, const char *figure, json_int_t least)
{
    for (int64_t deadline_ns = rk_now_ns() + PATIENCE_NS;; usleep(50000)) {
        struct outcome run = rkctl("status", "pipe", "--json");
        const char *shown = text_at(run.json, "runtimes.0.state");
        if ((!state || strcmp(shown, state) == 0) && actor_figure(run, figure) >= least)
            return run;
        cr_assert_str_neq(shown, "dead");
        cr_assert_lt(rk_now_ns(), deadline_ns, "gave up at:\n%s", run.out);
    }
}

static const char *backend(void)
{
    const char *name = getenv("RK_BACKEND");
    return name ? name : "simd";
}

Test(status_live, a_running_runtime_shows_its_work_and_is_gone_after_closing)
{
    struct subject subject = launch_running("pipe");
    work(&subject);
    await_status("running", "messages_failed", 10);
    struct outcome run = await_status("running", "latency_ns.samples", 1);
    cr_expect_eq(run.code, 0);
    cr_expect_eq(json_integer_value(json_at(run.json, "runtimes.0.pid")), subject.pid);
    cr_expect_str_eq(text_at(run.json, "runtimes.0.actors.0.name"), "picky");
    cr_expect_str_eq(text_at(run.json, "runtimes.0.actors.0.backend"), backend());
    cr_expect_eq(actor_figure(run, "messages_offered"), 100);
    cr_expect_eq(actor_figure(run, "messages_processed"), 90);
    cr_expect_eq(actor_figure(run, "messages_failed"), 10);
    cr_expect_eq(actor_figure(run, "last_error"), EDOM);
    cr_expect_eq(actor_figure(run, "input_queue_depth"), 0);
    cr_expect_gt(actor_figure(run, "latency_ns.p50"), 0);
    cr_expect_leq(actor_figure(run, "latency_ns.p50"), actor_figure(run, "latency_ns.p99"));
    cr_expect_leq(actor_figure(run, "latency_ns.p99"), actor_figure(run, "latency_ns.max"));
    cr_expect_eq(dismiss(&subject), 0);
    cr_expect_eq(rkctl("status").code, 3);
}

Test(status_live, unread_outputs_stall_it_until_they_are_read)
{
    struct subject subject = launch_running("pipe");
    tell(&subject, 's');
    struct outcome run = await_status("stalled", "input_queue_depth", 1);
    cr_expect_eq(run.code, 1);
    cr_expect_gt(actor_figure(run, "output_queue_depth"), 0);
    cr_expect_str_eq(text_at(run.json, "runtimes.0.events.0.kind"), "stall");
    cr_expect_str_eq(text_at(run.json, "runtimes.0.events.0.actor"), "picky");
    run = rkctl("health", "pipe");
    cr_expect_eq(run.code, 1);
    expect_holds(run.out, "not ready, stalled: actor 'picky' is stalled");
    tell(&subject, 'r');
    cr_expect_eq(await_status("running", "messages_processed", 90).code, 0);
    cr_expect_eq(rkctl("health", "pipe").code, 0);
    cr_expect_eq(dismiss(&subject), 0);
}

Test(status_live, a_stopped_process_with_work_waiting_is_stalled_and_not_dead)
{
    struct subject subject = launch_running("pipe");
    tell(&subject, 's');
    await_status(NULL, "input_queue_depth", 1);
    cr_assert_eq(kill(subject.pid, SIGSTOP), 0);
    cr_expect_eq(await_status("stalled", "input_queue_depth", 1).code, 1);
    cr_assert_eq(kill(subject.pid, SIGCONT), 0);
    tell(&subject, 'r');
    await_status("running", "messages_processed", 90);
    cr_expect_eq(dismiss(&subject), 0);
}

Test(status_live, after_kill_9_the_figures_stay_and_the_name_is_free)
{
    struct subject first = launch_running("pipe");
    work(&first);
    await_status("running", "messages_processed", 90);
    cr_assert_eq(kill(first.pid, SIGKILL), 0);
    cr_assert_eq(dismiss(&first), -1);
    struct outcome run = rkctl("status", "--json");
    cr_expect_eq(run.code, 1);
    cr_expect_str_eq(text_at(run.json, "runtimes.0.state"), "dead");
    cr_expect_eq(actor_figure(run, "messages_processed"), 90);

    struct subject second = launch_running("pipe");
    run = rkctl("status", "--json");
    cr_expect_eq(run.code, 0);
    cr_expect_eq(json_integer_value(json_at(run.json, "runtimes.0.pid")), second.pid);
    cr_expect_eq(actor_figure(run, "messages_processed"), 0);
    cr_expect_eq(dismiss(&second), 0);
}

static void expect_refused(const char *name, const char *reason)
{
    struct subject subject = launch(name);
    expect_holds(subject.said, reason);
    cr_expect_eq(dismiss(&subject), 1);
}

Test(status_live, a_name_in_use_or_with_a_slash_is_refused_and_harms_nobody)
{
    struct subject subject = launch_running("pipe");
    expect_refused("pipe", "in use");
    expect_refused("../pipe", "holds a '/'");
    work(&subject);
    struct outcome run = await_status("running", "messages_processed", 90);
    cr_expect_eq(json_integer_value(json_at(run.json, "runtimes.0.pid")), subject.pid);
    cr_expect_eq(stats_folder_entries(), 2); /* the stats file and the socket */
    cr_expect_eq(dismiss(&subject), 0);
}

Test(status_live, a_full_folder_is_an_error_and_not_a_signal)
{
    /* The mount is on the test's own folder, and only this thread and its children see it. */
    const char *folder = getenv("RK_STATS_DIR");
    if (!folder || unshare(CLONE_NEWNS) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tmpfs", folder, "tmpfs", 0, "size=4k") != 0 || getpagesize() != 4096)
        cr_skip_test("it needs the right to mount a tmpfs of 4 KiB");
    expect_refused("pipe", "no room in shared memory");
    cr_expect_eq(stats_folder_entries(), 0);
    cr_expect_eq(umount(folder), 0);
}

Test(status_live, the_reason_for_a_fallback_is_shown)
{
    cr_assert(setenv("RK_BACKEND", "auto", 1) == 0 && setenv("CUDA_VISIBLE_DEVICES", "", 1) == 0);
    struct subject subject = launch_running("pipe");
    work(&subject);
    struct outcome run = await_status("running", "messages_processed", 90);
    cr_expect_str_eq(text_at(run.json, "runtimes.0.actors.0.backend"), "simd");
    const char *reason = json_string_value(json_at(run.json, "runtimes.0.fallback"));
    cr_assert_not_null(reason);
    char line[2 * RK_TEXT_SIZE];
    snprintf(line, sizeof line, "  fallback: %s\n", reason);
    const char *table = rkctl("status").out;
    expect_holds(table, line);
    cr_expect_eq(dismiss(&subject), 0);
}

Test(status_live, a_runtime_that_lost_its_gpu_is_degraded)
{
    cr_assert_eq(setenv("GPUSIM_FAULT", "ecc@100000", 1), 0);
    struct subject subject = launch_running("pipe");
    if (strcmp(text_at(rkctl("status", "--json").json, "runtimes.0.device"), "simulated") != 0) {
        dismiss(&subject);
        cr_skip_test("only the simulated GPU fails on request");
    }
    /* Whether its calls fail or carry on elsewhere, the state must say what happened. */
    for (int64_t deadline_ns = rk_now_ns() + PATIENCE_NS;;) {
        tell(&subject, 's');
        tell(&subject, 'r');
        struct outcome run = rkctl("status", "--json");
        if (strcmp(text_at(run.json, "runtimes.0.state"), "degraded") == 0) {
            cr_expect_eq(run.code, 1);
            break;
        }
        cr_assert_lt(rk_now_ns(), deadline_ns, "gave up at:\n%s", run.out);
    }
    dismiss(&subject);
}
