/* Exit statuses, by which the check tells a caught bug from a run that proves nothing. */
#ifndef RK_TESTS_PLANTED_VERDICT_H
#define RK_TESTS_PLANTED_VERDICT_H

enum { VERDICT_WRONG = 1, VERDICT_NOT_RUN = 2 };

#endif
