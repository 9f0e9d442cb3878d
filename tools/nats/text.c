/* Error sentences, and the numbers in headers and notes. */
#include <stdarg.h>
#include <stdio.h>

#include "worker.h"

void explain(const char *format, ...)
{
    char sentence[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    /* Parts of it come from the network, and it may end up on a terminal. */
    for (char *at = sentence; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            *at = '?';
    rk_set_last_error(sentence);
}

int tolerate(rk_nats *worker, int status)
{
    if (!(worker->opts.flags & RK_NATS_ACCEPT_LOSS))
        return fail(status, "%s; RK_NATS_ACCEPT_LOSS goes on regardless", rk_last_error());
    worker->counts.losses++;
    return 0;
}

int check_interrupt(const rk_nats *worker)
{
    return rk_is_interrupted(worker->runtime) ? fail(-ECANCELED, "the runtime was interrupted") : 0;
}

bool read_number(const char **text, uint64_t *number)
{
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9'; ++*text)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **text - '0', number))
            return false;
    return *text != start;
}

bool read_numbers(const char **text, uint64_t *numbers, size_t count)
{
    for (size_t at = 0; at < count; at++)
        if ((at && *(*text)++ != ' ') || !read_number(text, &numbers[at]))
            return false;
    return true;
}
