#ifndef WORKLOADS_REFUSE_H
#define WORKLOADS_REFUSE_H

#include <rk/base.h>
#include <stdarg.h>
#include <stdio.h>

/* Sets what rk_last_error() says, and returns `code`. */
static inline __attribute__((format(printf, 2, 3))) int refuse(int code, const char *format, ...)
{
    char sentence[RK_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    rk_set_last_error(sentence);
    return code;
}

#endif
