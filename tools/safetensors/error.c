#include "error.h"

#include <rk/base.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PATH = 160 };

int rk_file_error(int code, const char *path, const char *format, ...)
{
    char sentence[512];
    const size_t length = strlen(path);
    const int used = snprintf(sentence, sizeof sentence, "%s%s: ", length > MOST_PATH ? "..." : "",
                              length > MOST_PATH ? path + length - MOST_PATH : path);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence + used, sizeof sentence - (size_t)used, format, arguments);
    va_end(arguments);
    /* Names come from the file, and must not steer a terminal. */
    for (char *letter = sentence + used; *letter; letter++)
        if (*letter < ' ' || *letter > '~')
            *letter = '?';
    rk_set_last_error(sentence);
    return code;
}
