/* Which CPUs the contenders get. Seat 0 is the client's, which sends and receives; the others are
 * for workers and echo threads. taskset narrows the choice. */
#ifndef BENCH_CPUS_H
#define BENCH_CPUS_H

#include <pthread.h>

enum { CLIENT_SEAT, WORKER_SEAT, MOST_SEATS = 5, ANY_NODE = -1 };

/* Prefers separate cores of one package, on the NUMA node if one is given. */
void choose_seats(int node);

int seat_count(void);

/* With too few CPUs, seats share them. */
int cpu_of_seat(int seat);

/* All CPUs but the client's, as a list for rk_runtime_opts.cpus. With one CPU, it is that one. */
const char *other_cpus(void);
int other_cpu_count(void);

/* These move the calling thread. New threads inherit its place, so set-up is done unpinned. */
void pin_to_seat(int seat);
void unpin(void);

pthread_t start_thread_at(int seat, void *(*body)(void *), void *argument);
void join_thread(pthread_t thread);

/* The peers are compiled for this machine, but rk-bench must run on others. This gives rk's client
 * the same vectors for making and checking messages. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__)
#define WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_VECTORS
#endif

/* Whether a pause in a polling loop helps depends on the CPU, so peers are run both ways. An echo
 * that naps leaves an empty queue alone for a while, and the sender keeps its cache lines. A few
 * peers can also block until a message comes. */
enum polling { SPINNING, PAUSING, NAPPING, BLOCKING };

static inline void between_polls(enum polling polling)
{
    if (polling == SPINNING)
        return;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
