/* Each case runs in a process of its own. Its memory is then its own to measure, and a hang or a
 * GPU fault, which CUDA never forgets, costs one case only. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include <jansson.h>

typedef void show_fn(const json_t *result);

/* Appends the results of the case's contests, and returns an exit status. `show`, if not NULL, gets
 * each result as it arrives. */
int run_in_child(const char *name, void (*run)(void), unsigned patience_s, json_t *results,
                 show_fn *show);

/* A child that does not call this every `patience_s` is ended. */
void child_is_alive(void);

/* Takes the reference. */
void child_hand_over(json_t *result);

#endif
