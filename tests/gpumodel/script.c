#include "script.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fail.h"
#include "machine.h"

#define SECOND INT64_C(1000000000)
#define ERA (INT64_C(99) << 32) /* cycles that are also a multiple of 2^32 ns */
enum { SLICE = 20000, LAUNCH_PATIENCE_S = 20 };

/* It guards the machine, apart from the script's own look at it while a kernel runs. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool is_scripted;

/* rk's clock is `virtual_ns` during a script, and otherwise the real one plus `offset_ns`. */
static _Atomic int64_t virtual_ns, offset_ns;
static int64_t ns_at_cycle_zero;

/* This takes the place of the C library's. rk then samples latency as often as it would at the
 * modelled rate, and none of its timers notices how slow the model is. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (syscall(SYS_clock_gettime, clock, time))
        return -1;
    if (clock == CLOCK_MONOTONIC) {
        int64_t ns = virtual_ns;
        ns = ns ? ns : time->tv_sec * SECOND + time->tv_nsec + offset_ns;
        *time = (struct timespec){ ns / SECOND, ns % SECOND };
    }
    return 0;
}

static int64_t clock_ns(clockid_t clock)
{
    struct timespec time;
    if (syscall(SYS_clock_gettime, clock, &time))
        fail("cannot read the clock");
    return time.tv_sec * SECOND + time.tv_nsec;
}

void script_begin(void)
{
    pthread_mutex_lock(&lock);
    if (gpu.kernel)
        fail("a kernel runs before the script has begun");
    is_scripted = true;
    /* Every script then meets the GPU's clocks in the same phase, however long the last one took.
     */
    gpu.now = (gpu.now / ERA + 1) * ERA;
    virtual_ns = clock_ns(CLOCK_MONOTONIC) + offset_ns;
    ns_at_cycle_zero = virtual_ns - timer_ns();
    pthread_mutex_unlock(&lock);
}

void script_end(void)
{
    pthread_mutex_lock(&lock);
    is_scripted = false;
    offset_ns = virtual_ns - clock_ns(CLOCK_MONOTONIC);
    virtual_ns = 0;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void script_run(int64_t until)
{
    pthread_mutex_lock(&lock);
    struct timespec deadline = { gpu.kernel
                                     ? 0
                                     : clock_ns(CLOCK_REALTIME) / SECOND + LAUNCH_PATIENCE_S };
    while (!gpu.kernel)
        if (pthread_cond_timedwait(&changed, &lock, &deadline))
            fail("no kernel has been launched for %d s", LAUNCH_PATIENCE_S);
    run_until(until);
    virtual_ns = ns_at_cycle_zero + timer_ns();
    if (!gpu.kernel)
        pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* During a script the question gets no answer until the kernel ends. The asking thread would
 * otherwise write to the kernel at moments that depend on real time. */
bool kernel_has_ended(void)
{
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
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}
