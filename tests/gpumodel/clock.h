/* rk's clock, and the sleeps of its threads.
 *
 * The program replaces the C library's clock_gettime() and syscall(), so that CLOCK_MONOTONIC and
 * futex timeouts can follow virtual time. rk then samples latency and makes checkpoints as it would
 * at the modelled speed, and does so at the same moments in every run. */
#ifndef GPUMODEL_CLOCK_H
#define GPUMODEL_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Between these two the clock stands still, except as it is told to advance. */
void clock_stop(void);
void clock_resume(void);
void clock_advance(int64_t ns);

/* Returns once every thread that was woken sleeps again, so their work takes no virtual time. The
 * result is the time until the next of them is due. */
int64_t clock_await_threads(void);

/* Ends every sleep early, as a futex may at any time. */
void clock_wake_threads(void);

/* The calling thread is about to wait in some other way. */
void clock_excuse_thread(void);

/* For pthread_cond_timedwait(), in real time. */
struct timespec real_deadline(int64_t ns);

#endif
