/* Each case runs in a process of its own. Its memory is then its own to measure, and a hang or a
 * GPU fault, which CUDA never forgets, costs one case only. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include <jansson.h>

/* Appends the results of the case's contests, and returns an exit status. */
int run_in_child(const char *name, void (*run)(void), unsigned patience_s, json_t *results);

/* A child that does not call this every `patience_s` is ended. */
void child_is_alive(void);

/* Takes the reference. */
void child_hand_over(json_t *result);

#endif
