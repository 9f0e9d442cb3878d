/* Senders feed two keyed stages, and receivers check every output, while the stages move between
 * the back ends and other processes watch and steer. */
#ifndef TESTS_SOAK_SOAK_H
#define TESTS_SOAK_SOAK_H

#include <pthread.h>
#include <rk/rk.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

#include "messages.h"

/* Nothing waits this long unless it hangs. */
#define PATIENCE (60 * RK_SECOND)

/* The visitor is a sender that is opened and closed in each cycle. */
enum { STEADY_SENDERS = 3, VISITOR = STEADY_SENDERS, SENDERS, KEYS_EACH = 64 };
enum { KEYS = SENDERS * KEYS_EACH, RECEIVERS = 2, WATCHERS = 2, CAPACITY = 127 };

/* Planted to show that the soak finds them. */
enum fault { NO_FAULT, LOSS, LOST_END, DUPLICATE, REORDERING, DAMAGE, MEMORY, DESCRIPTORS, FAULTS };

struct feeder {
    struct soak *soak;
    rk_sender *sender;
    pthread_t thread;
    uint64_t first_key, random;
};

struct checker {
    rk_receiver *receiver;
    pthread_t thread;
    bool in_bursts;
    uint64_t next[KEYS], first_state[KEYS], second_state[KEYS];
    _Atomic uint64_t checked;
};

struct soak {
    enum fault fault;
    rk_runtime *runtime;
    rk_actor *stages[2];
    int64_t began, cpu_before;
    atomic_bool is_over;
    uint64_t sent[KEYS]; /* each by its own feeder */
    struct feeder feeders[SENDERS];
    struct checker checkers[RECEIVERS];
};

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
void nap(int64_t ns);

#define MUST(call)                                  \
    do {                                            \
        if ((call) < 0)                             \
            fail("%s: %s", #call, rk_last_error()); \
    } while (0)

/* traffic.c */
void start_traffic(struct soak *soak);
void visit(struct soak *soak);
uint64_t finish_traffic(struct soak *soak); /* returns how many messages there were */

/* watchers.c */
struct watcher {
    pid_t pid;
    int lifeline; /* it ends when this is closed */
};
void fork_watchers(struct watcher watchers[WATCHERS], const char *name); /* before any thread */
void start_watchers(const struct watcher watchers[WATCHERS]);
void check_watchers(void);
void finish_watchers(const struct watcher watchers[WATCHERS]);

/* counted.c, in bytes */
extern _Atomic int64_t heap_of_rk, mapped_by_rk;

/* usage.c */
enum { HEAP, MAPPED, ON_DEVICE, RESIDENT, OPEN_DESCRIPTORS, THREADS, MEASURES };
enum { LEAST_SAMPLES = 8, MOST_SAMPLES = 1024 };

/* When it is full it keeps every other sample, and takes half as many from then on. */
struct usage {
    int64_t samples[MOST_SAMPLES][MEASURES];
    size_t count, offered;
    unsigned halvings;
};

int64_t cpu_ns(void);
void sample_usage(struct usage *usage);
void judge_usage(const struct usage *usage, const char *whose);

#endif
