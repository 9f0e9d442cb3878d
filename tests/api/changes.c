/* Calls behind another thread's change to the graph, which itself waits for a slow handler.
 *
 * The handler outlasts each call by seconds, so the tests ask whether the change is still waiting,
 * and never how long a call took. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/numbers.h"

#define HANDLER_NS (3 * SECOND)

struct scene {
    struct rig slow;
    rk_actor *idle;
    rk_sender *to_idle;
    pthread_t thread;
    atomic_int result; /* of the change; 1 while it waits */
};

static void *change(void *argument)
{
    struct scene *scene = argument;
    scene->result = rk_pause(scene->idle);
    return NULL;
}

static void open_scene(struct scene *scene)
{
    *scene = (struct scene){ .slow = open_rig(&number_module, "dawdle", NULL), .result = 1 };
    scene->idle = spawn_actor(scene->slow.runtime, "echo", NULL);
    scene->to_idle = open_sender(scene->idle, NULL);
    send_delay(scene->slow.sender, 0);
    await_delay(scene->slow.receiver, 0);
    send_delay(scene->slow.sender, HANDLER_NS);
    sleep_ns(200 * MILLISECOND);
    MUST_EQUAL(pthread_create(&scene->thread, NULL, change, scene), 0);
    sleep_ns(100 * MILLISECOND);
}

static void close_scene(struct scene *scene, int result)
{
    MUST_EQUAL(pthread_join(scene->thread, NULL), 0);
    MUST_EQUAL(scene->result, result);
    MUST(rk_stop(scene->idle));
    MUST(rk_close(scene->slow.runtime));
}

Test(changes, do_not_hold_up_calls_with_timeouts_or_those_that_only_look)
{
    struct scene scene;
    rk_actor *found;
    rk_health health = { .size = sizeof health };
    open_scene(&scene);
    send_numbers(scene.to_idle, 0, 1);
    int status = rk_drain(scene.slow.actor, MILLISECOND);
    MUST_EQUAL(status, -ETIMEDOUT);
    MUST_EQUAL(rk_send_params(scene.to_idle, &(char){ 0 }, 1, 0), -EAGAIN);
    MUST_EQUAL(rk_gpu_suspend(scene.slow.runtime, MILLISECOND), is_on_device() ? -ETIMEDOUT : 0);
    MUST(rk_find(scene.slow.runtime, "echo", &found));
    int64_t asked_at = rk_now_ns();
    WAIT_UNTIL(!rk_get_health(scene.slow.runtime, &health) && health.collected_ns > asked_at);
    MUST_EQUAL(scene.result, 1);
    close_scene(&scene, 0);
}

Test(changes, end_at_an_interrupt_and_later_ones_do_not)
{
    struct scene scene;
    open_scene(&scene);
    rk_interrupt(scene.slow.runtime);
    MUST_EQUAL(rk_drain(scene.slow.actor, RK_FOREVER), -ECANCELED);
    close_scene(&scene, -ECANCELED);
}

/* The handler goes by the clock, so it is done when the process wakes, and the deadline long past.
 */
Test(changes, do_not_count_the_time_in_which_the_process_was_stopped)
{
    int changing[2], how;
#ifdef __SANITIZE_THREAD__
    cr_skip_test("ThreadSanitizer allows no threads in a forked child");
#endif
    skip_under_qemu("aborts when a forked child starts threads");
    skip_on_opencl("its handlers' clock is too slow to be done in time");
    MUST_EQUAL(pipe(changing), 0);
    pid_t child = fork();
    if (!child) {
        rk_runtime *runtime;
        rk_actor *actor;
        rk_sender *sender;
        const int64_t delay = 2 * SECOND;
        if (rk_open(&number_module, RK_OPTS(rk_runtime_opts, .deadline_ns = 1500 * MILLISECOND),
                    &runtime) ||
            rk_spawn(runtime, "dawdle", NULL, &actor) || rk_sender_open(actor, NULL, &sender) ||
            rk_start(runtime) || rk_send(sender, 0, &delay, sizeof delay, PATIENCE))
            _exit(2);
        sleep_ns(200 * MILLISECOND);
        _exit(write(changing[1], "", 1) != 1 || rk_resume(actor) || rk_close(runtime));
    }
    MUST_EQUAL(close(changing[1]), 0);
    MUST_EQUAL(read(changing[0], &how, 1), 1);
    sleep_ns(50 * MILLISECOND);
    MUST_EQUAL(kill(child, SIGSTOP), 0);
    sleep_ns(1600 * MILLISECOND);
    MUST_EQUAL(kill(child, SIGCONT), 0);
    MUST_EQUAL(waitpid(child, &how, 0), child);
    MUST_EQUAL(how, 0);
}
