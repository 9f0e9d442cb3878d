#include "failure.h"

#include <errno.h>
#include <rk/base.h>
#include <stdarg.h>
#include <stdio.h>

int fail_with(int status, const char *format, ...)
{
    char sentence[512];
    va_list list;
    va_start(list, format);
    vsnprintf(sentence, sizeof sentence, format, list);
    va_end(list);
    rk_set_last_error(sentence);
    return status;
}

int exit_code_of(int status)
{
    switch (status) {
    case 0:
        return LOAD_OK;
    case -EINVAL:
    case -E2BIG:
    case -ENOMEM:
        return LOAD_REFUSED;
    case -ENODEV:
        return LOAD_NO_GPU;
    default:
        return LOAD_FAILED;
    }
}
