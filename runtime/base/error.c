#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { SENTENCE_SIZE = 512, LARGEST_STRUCT = 1 << 16 };

_Thread_local const char *rk_error_sentence = "no call has failed";
static _Thread_local char formatted[SENTENCE_SIZE];

const char *rk_last_error(void)
{
    return rk_error_sentence;
}

static void record(const char *format, va_list arguments, const char *cause)
{
    char sentence[SENTENCE_SIZE]; /* an argument may be the previous sentence */
    int length = vsnprintf(sentence, sizeof sentence, format, arguments);
    if (cause && length >= 0 && length < SENTENCE_SIZE)
        snprintf(sentence + length, sizeof sentence - (size_t)length, ": %s", cause);
    memcpy(formatted, sentence, sizeof formatted);
    rk_error_sentence = formatted;
}

void rk_set_error(const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    record(format, arguments, NULL);
    va_end(arguments);
    errno = code;
}

void rk_set_last_error(const char *sentence)
{
    rk_set_error("%s", sentence ? sentence : "");
}

void rk_set_system_error(const char *format, ...)
{
    int code = errno;
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    record(format, arguments, strerror_r(code, text, sizeof text));
    va_end(arguments);
    errno = code;
}

static int size_of(const void *given, const char *type, size_t *size)
{
    memcpy(size, given, sizeof *size);
    if (*size < sizeof *size || *size > LARGEST_STRUCT)
        return rk_fail(-EINVAL, "%s.size is %zu; set it to sizeof(%s)", type, *size, type);
    return 0;
}

int rk_read_options(void *known, size_t known_size, const void *given, const char *type)
{
    size_t size;
    memset(known, 0, known_size);
    if (!given)
        return 0;
    int status = size_of(given, type, &size);
    if (status)
        return status;
    for (size_t at = known_size; at < size; at++)
        if (((const char *)given)[at])
            return rk_fail(-E2BIG, "%s sets a field that rk %s does not have; upgrade the library",
                           type, rk_version());
    memcpy(known, given, size < known_size ? size : known_size);
    return 0;
}

int rk_write_result(void *given, const void *known, size_t known_size, const char *type)
{
    size_t size;
    if (!given)
        return rk_fail(-EINVAL, "the %s to fill is NULL", type);
    int status = size_of(given, type, &size);
    if (status)
        return status;
    size_t shared = size < known_size ? size : known_size;
    memcpy((char *)given + sizeof size, (const char *)known + sizeof size, shared - sizeof size);
    memset((char *)given + shared, 0, size - shared);
    return 0;
}

int rk_check_name(const char *name, const char *what)
{
    size_t length = name ? strlen(name) : 0;
    if (length == 0 || length >= RK_NAME_SIZE)
        return rk_fail(-EINVAL, "the %s's name has %zu bytes; give it 1 to %d", what, length,
                       RK_NAME_SIZE - 1);
    if (strchr(name, '/'))
        return rk_fail(-EINVAL, "the %s's name '%s' holds a '/'; choose one without", what, name);
    return 0;
}
