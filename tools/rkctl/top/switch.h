/* Asks a runtime to switch its profiler, on a thread, as a stopped one never answers. */
#ifndef RKCTL_TOP_SWITCH_H
#define RKCTL_TOP_SWITCH_H

#include <pthread.h>
#include <stdatomic.h>

#include "top/watch.h"

struct profiler_switch {
    bool is_asking;
    pthread_t thread;
    atomic_bool is_answered;
    char runtime[RK_NAME_SIZE], actor[RK_NAME_SIZE];
    rk_profiler_action action;
    bool has_failed;
    char answer[SENTENCE_SIZE];
};

/* False while it still waits for the last answer. */
bool switch_ask(struct profiler_switch *request, const char *runtime, const char *actor,
                rk_profiler_action action);

/* True once for each request, when `answer` and `has_failed` may be read. */
bool switch_take_answer(struct profiler_switch *request);

/* Waits for a request that is under way, which gives up by itself. */
void switch_finish(struct profiler_switch *request);

#endif
