#include "base/fork.h"

#include <pthread.h>
#include <stdbool.h>

unsigned rk_fork_generation;
_Alignas(64) uint32_t rk_cursor_epoch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rk_fork_hook *hooks;
static int watch_error;

void rk_fork_hold_off(void)
{
    pthread_mutex_lock(&lock);
}

void rk_fork_allow(void)
{
    pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
    rk_fork_generation++;
    rk_close_all_cursors();
    for (; hooks; hooks = hooks->next)
        hooks->in_child(hooks->context);
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    watch_error = pthread_atfork(rk_fork_hold_off, rk_fork_allow, in_child);
}

int rk_fork_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return watch_error ? rk_fail(-watch_error, "out of memory for a fork handler") : 0;
}

int rk_fork_hook_add(struct rk_fork_hook *hook, int (*make)(void *context))
{
    int status = rk_fork_watch();
    if (status)
        return status;
    pthread_mutex_lock(&lock);
    status = make ? make(hook->context) : 0;
    if (!status) {
        hook->next = hooks;
        hooks = hook;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void rk_fork_hook_remove(struct rk_fork_hook *hook)
{
    pthread_mutex_lock(&lock);
    struct rk_fork_hook **place = &hooks;
    while (*place && *place != hook)
        place = &(*place)->next;
    if (*place)
        *place = hook->next;
    pthread_mutex_unlock(&lock);
}
