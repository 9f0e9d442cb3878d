#include "clock.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "fail.h"

#define SECOND INT64_C(1000000000)
#define NEVER (INT64_MAX / 2)

long syscall(long number, ...);

/* The clock shows `stopped_ns` unless that is 0, and otherwise the real time plus `offset_ns`. */
static _Atomic int64_t stopped_ns, offset_ns;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static struct sleeper {
    const uint32_t *word;
    int64_t due;
    bool is_woken;
    unsigned round;
    struct sleeper *next;
} * sleepers;

/* How many threads were woken in this round and have not slept since. */
static unsigned awake, current_round = 1;
static _Thread_local unsigned woken_in_round;

static long real_syscall(long number, const long *arguments)
{
    static _Thread_local long (*real)(long, ...);
    if (!real && !(real = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall")))
        fail("cannot find the C library's syscall()");
    return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}

static int64_t real_ns(clockid_t clock)
{
    struct timespec time = { 0 };
    if (real_syscall(SYS_clock_gettime, (long[6]){ clock, (long)&time }))
        fail("cannot read the clock");
    return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){ ns / SECOND, ns % SECOND };
}

struct timespec real_deadline(int64_t ns)
{
    return to_timespec(real_ns(CLOCK_REALTIME) + ns);
}

static int64_t now_ns(void)
{
    int64_t ns = stopped_ns;
    return ns ? ns : real_ns(CLOCK_MONOTONIC) + offset_ns;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (clock_id != CLOCK_MONOTONIC)
        return (int)real_syscall(SYS_clock_gettime, (long[6]){ clock_id, (long)tp });
    *tp = to_timespec(now_ns());
    return 0;
}

static void wake(struct sleeper *sleeper)
{
    if (sleeper->is_woken)
        return;
    sleeper->is_woken = true;
    sleeper->round = current_round;
    awake++;
    pthread_cond_broadcast(&changed);
}

static void excuse(void)
{
    if (woken_in_round == current_round && --awake == 0)
        pthread_cond_broadcast(&changed);
    woken_in_round = 0;
}

static void begin_round(void)
{
    current_round++;
    awake = 0;
}

/* Like the real one, it may return for no reason. */
static void futex_wait(const uint32_t *word, uint32_t expected, const struct timespec *timeout)
{
    if (__atomic_load_n(word, __ATOMIC_SEQ_CST) != expected)
        return;
    struct sleeper self = { word, NEVER, .next = sleepers };
    if (timeout && timeout->tv_sec < NEVER / SECOND)
        self.due = now_ns() + timeout->tv_sec * SECOND + timeout->tv_nsec;
    sleepers = &self;
    excuse();
    for (int64_t left; !self.is_woken && (left = self.due - now_ns()) > 0;) {
        struct timespec deadline = real_deadline(stopped_ns || left > SECOND ? SECOND : left);
        pthread_cond_timedwait(&changed, &lock, &deadline);
    }
    woken_in_round = self.round;
    struct sleeper **place = &sleepers;
    while (*place != &self)
        place = &(*place)->next;
    *place = self.next;
}

long syscall(long number, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int at = 0; at < 6; at++)
        arguments[at] = va_arg(list, long);
    va_end(list);
    const uint32_t *word = (const uint32_t *)arguments[0];
    int operation = (int)arguments[1];
    if (number != SYS_futex || (operation != FUTEX_WAIT_PRIVATE && operation != FUTEX_WAKE_PRIVATE))
        return real_syscall(number, arguments);

    pthread_mutex_lock(&lock);
    if (operation == FUTEX_WAIT_PRIVATE)
        futex_wait(word, (uint32_t)arguments[2], (const struct timespec *)arguments[3]);
    else
        for (struct sleeper *sleeper = sleepers; sleeper; sleeper = sleeper->next)
            if (sleeper->word == word)
                wake(sleeper);
    pthread_mutex_unlock(&lock);
    return 0;
}

void clock_stop(void)
{
    pthread_mutex_lock(&lock);
    stopped_ns = now_ns();
    begin_round();
    pthread_mutex_unlock(&lock);
}

void clock_resume(void)
{
    pthread_mutex_lock(&lock);
    offset_ns = stopped_ns - real_ns(CLOCK_MONOTONIC);
    stopped_ns = 0;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void clock_advance(int64_t ns)
{
    pthread_mutex_lock(&lock);
    stopped_ns += ns;
    for (struct sleeper *sleeper = sleepers; sleeper; sleeper = sleeper->next)
        if (sleeper->due <= stopped_ns)
            wake(sleeper);
    pthread_mutex_unlock(&lock);
}

int64_t clock_await_threads(void)
{
    pthread_mutex_lock(&lock);
    while (awake) {
        /* A thread that stays awake this long must be waiting for the kernel. */
        struct timespec deadline = real_deadline(2 * SECOND);
        if (pthread_cond_timedwait(&changed, &lock, &deadline) == ETIMEDOUT)
            begin_round();
    }
    int64_t due = NEVER;
    for (const struct sleeper *sleeper = sleepers; sleeper; sleeper = sleeper->next)
        due = sleeper->due < due ? sleeper->due : due;
    pthread_mutex_unlock(&lock);
    return due - stopped_ns;
}

void clock_wake_threads(void)
{
    pthread_mutex_lock(&lock);
    for (struct sleeper *sleeper = sleepers; sleeper; sleeper = sleeper->next)
        wake(sleeper);
    pthread_mutex_unlock(&lock);
}

void clock_excuse_thread(void)
{
    pthread_mutex_lock(&lock);
    excuse();
    pthread_mutex_unlock(&lock);
}
