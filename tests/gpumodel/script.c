#include "script.h"

#include <pthread.h>

#include "clock.h"
#include "fail.h"
#include "machine.h"

#define SECOND INT64_C(1000000000)
#define ERA (INT64_C(99) << 32) /* cycles that are also a multiple of 2^32 ns */
enum { SLICE = 20000, LAUNCH_PATIENCE_S = 20 };

/* The lock guards the machine. While a kernel runs, the script may also read that without it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool is_scripted, has_launched;

void script_begin(void)
{
    pthread_mutex_lock(&lock);
    if (gpu.kernel)
        fail("a kernel runs before the script has begun");
    is_scripted = true;
    /* Every script then meets the GPU's clocks in the same phase, however long the last one took.
     */
    gpu.now = (gpu.now / ERA + 1) * ERA;
    clock_stop();
    pthread_mutex_unlock(&lock);
}

void script_end(void)
{
    pthread_mutex_lock(&lock);
    is_scripted = false;
    clock_resume();
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void await_launch(void)
{
    pthread_mutex_lock(&lock);
    while (!gpu.kernel) {
        struct timespec deadline = real_deadline(LAUNCH_PATIENCE_S * SECOND);
        if (pthread_cond_timedwait(&changed, &lock, &deadline))
            fail("no kernel has been launched for %d s", LAUNCH_PATIENCE_S);
    }
    bool is_new = has_launched;
    has_launched = false;
    pthread_mutex_unlock(&lock);

    /* rk's threads race with a launch in real time. All look again, so that none has missed it. */
    if (is_new) {
        clock_await_threads();
        clock_wake_threads();
    }
}

void script_run(int64_t until)
{
    await_launch();
    double cycles_to_next_thread = (double)clock_await_threads() * CYCLES_PER_NS + 1;
    if (cycles_to_next_thread < (double)(until - gpu.now))
        until = gpu.now + (int64_t)cycles_to_next_thread;

    pthread_mutex_lock(&lock);
    int64_t began_ns = timer_ns();
    run_until(until);
    clock_advance(timer_ns() - began_ns);
    if (!gpu.kernel)
        pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    clock_await_threads();
}

/* During a script the question gets no answer until the kernel ends, and the asking thread is then
 * in time to launch the next one. RELAUNCH stands for all that this takes. */
bool kernel_has_ended(void)
{
    clock_excuse_thread();
    pthread_mutex_lock(&lock);
    while (is_scripted && gpu.kernel)
        pthread_cond_wait(&changed, &lock);
    for (int64_t until = gpu.now + SLICE; gpu.kernel && gpu.now < until;)
        run_until(until);
    bool has_ended = !gpu.kernel;
    pthread_mutex_unlock(&lock);
    return has_ended;
}

void launch_when_free(const struct kernel *kernel, uint32_t blocks, uint32_t threads,
                      uint32_t shared_bytes, void **arguments)
{
    pthread_mutex_lock(&lock);
    launch(kernel, blocks, threads, shared_bytes, arguments);
    has_launched = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}
