/* Asks rkctl how many of a running example's messages have taken the GPU kernel's fast path. */
#ifndef TESTS_EXAMPLES_FAST_SHARE_H
#define TESTS_EXAMPLES_FAST_SHARE_H

#include "harness.h"

/* As start(), with no other runtime in rkctl's sight. Skips the test unless RK_BACKEND is cuda. */
child start_on_gpu(const char *command);

/* Waits until the last of the program's `actors` has processed `messages`. Then 95% of what each
 * actor has processed must have been fast. */
void expect_mostly_fast(const child *running, size_t actors, int64_t messages);

#endif
