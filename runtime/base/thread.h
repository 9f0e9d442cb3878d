/* The library's own threads. */
#ifndef RK_BASE_THREAD_H
#define RK_BASE_THREAD_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* The thread takes none of the program's asynchronous signals. `cpus` may be NULL. */
int rk_thread_start(pthread_t *thread, const char *name, const cpu_set_t *cpus,
                    void *(*body)(void *), void *argument);

/* Makes this thread's short naps as short as asked. */
void rk_thread_sharpen_timers(void);

/* False once `deadline`, on the clock of rk_now_ns(), has passed. */
bool rk_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline);

#endif
