#include "harness/fail.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rk/rk.h>

static const char *volatile blamed;

void blame(const char *contender)
{
    blamed = contender;
}

static void say(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(EXIT_FAILURE);
}

void fail_by_signal(int number)
{
    const char *contender = blamed;
    if (contender) {
        say("rk-bench: ");
        say(contender);
        say(": it was ended during its turn\n");
    }
    if (signal(number, SIG_DFL) == SIG_ERR || raise(number))
        _exit(EXIT_FAILURE);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "rk-bench: %s%s", blamed ? blamed : "", blamed ? ": " : "");
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(EXIT_FAILURE); /* exit handlers would run beside live threads and kernels */
}

void fail_call(const char *call, int code)
{
    fail("%s failed: %s", call, strerror(code));
}

void fail_rk(void)
{
    fail("%s", rk_last_error());
}

void fail_reply(uint64_t number)
{
    fail("reply %" PRIu64 " is wrong", number);
}

void *allocate(size_t bytes)
{
    const size_t huge_page = 2 << 20, page = bytes < huge_page ? 4096 : huge_page;
    bytes = (bytes + page - 1) / page * page;
    void *memory = aligned_alloc(page, bytes);
    if (!memory)
        fail("out of memory for %zu bytes", bytes);
    if (page == huge_page)
        (void)madvise(memory, bytes, MADV_HUGEPAGE); /* small pages are only slower */
    return memset(memory, 0, bytes);
}
