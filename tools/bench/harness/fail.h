/* A wrong reply or a failed call ends the case's process, so no figure comes of it. */
#ifndef BENCH_FAIL_H
#define BENCH_FAIL_H

#include <stddef.h>

#include "message.h"

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

/* Names the contender in later failures; NULL for none. */
void blame(const char *contender);

/* A signal handler: says whose turn it was, and then lets the signal end the process. */
void fail_by_signal(int number);

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
__attribute__((noreturn)) void fail_call(const char *call, int code);
__attribute__((noreturn)) void fail_rk(void);
__attribute__((noreturn)) void fail_reply(uint64_t number);

/* Zeroed, so also resident, and sharing no cache line with anything else. Much memory comes in
 * huge pages, as rk's does. */
void *allocate(size_t bytes);

static inline void check_rk(int status)
{
    if (__builtin_expect(status, 0))
        fail_rk();
}

static inline void check_reply(const message *reply, uint64_t number)
{
    if (__builtin_expect(!is_message(reply, number), 0))
        fail_reply(number);
}

#endif
