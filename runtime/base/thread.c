#include "base/thread.h"

#include <signal.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/error.h"

static int create(pthread_t *thread, pthread_attr_t *attributes, const cpu_set_t *cpus,
                  void *(*body)(void *), void *argument)
{
    static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS };
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t at = 0; at < sizeof faults / sizeof *faults; at++)
        sigdelset(&blocked, faults[at]);

    int code = cpus ? pthread_attr_setaffinity_np(attributes, sizeof *cpus, cpus) : 0;
    if (!code)
        code = pthread_sigmask(SIG_SETMASK, &blocked, &before);
    if (code)
        return code;
    code = pthread_create(thread, attributes, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

int rk_thread_start(pthread_t *thread, const char *name, const cpu_set_t *cpus,
                    void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    int code = pthread_attr_init(&attributes);
    if (!code) {
        code = create(thread, &attributes, cpus, body, argument);
        pthread_attr_destroy(&attributes);
    }
    if (code) {
        errno = code;
        return rk_fail_errno("cannot start the thread %s", name);
    }
    (void)pthread_setname_np(*thread, name); /* the name is only for display */
    return 0;
}

void rk_thread_sharpen_timers(void)
{
    (void)prctl(PR_SET_TIMERSLACK, (unsigned long)RK_US); /* if denied, naps run 50 us long */
}

bool rk_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline)
{
    int64_t left = deadline - rk_now_ns();
    struct timespec until;
    if (left <= 0 || clock_gettime(CLOCK_REALTIME, &until))
        return false;
    /* In short slices, so that a step of the wall clock cannot cut the wait short. */
    until = rk_timespec(until.tv_sec * RK_SECOND + until.tv_nsec +
                        (left < RK_SECOND ? left : RK_SECOND));
    int code = pthread_cond_timedwait(cond, mutex, &until);
    return !code || code == ETIMEDOUT;
}
