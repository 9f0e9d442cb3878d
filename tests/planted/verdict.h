/* Exit statuses, by which the check tells a caught bug from a run that proves nothing. */
#ifndef RK_TESTS_PLANTED_VERDICT_H
#define RK_TESTS_PLANTED_VERDICT_H

#include <stdio.h>
#include <stdlib.h>

enum { VERDICT_WRONG = 1, VERDICT_NOT_RUN = 2 };

/* It tidies nothing up, as a kernel or a thread may be in no state to end. */
static inline _Noreturn void give_verdict(int verdict, const char *why)
{
    fprintf(stderr, "%s\n", why);
    _Exit(verdict);
}

#endif
