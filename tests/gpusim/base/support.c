#include "base/support.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void say(const char *format, va_list arguments)
{
    char text[4096];
    if (vsnprintf(text, sizeof text, format, arguments) >= 0)
        (void)fprintf(stderr, "gpusim: %s\n", text);
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    abort();
}

const char *format_text(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(text, size, format, arguments) < 0)
        text[0] = '\0';
    va_end(arguments);
    return text;
}

void must(int error, const char *call)
{
    if (error != 0)
        die("%s: %s", call, strerror(error));
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(larger(count, 1), larger(size, 1));
    if (!memory)
        die("out of memory");
    return memory;
}

void *reallocate(void *memory, size_t count, size_t size)
{
    memory = reallocarray(memory, larger(count, 1), size);
    if (!memory)
        die("out of memory");
    return memory;
}

char *copy_text(const char *text, size_t length)
{
    return memcpy(allocate(length + 1, 1), text, length);
}

void *grow_array(void *array, size_t count, size_t size)
{
    enum { FIRST_CAPACITY = 16 };
    if (!array || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0))
        array = reallocate(array, larger(2 * count, FIRST_CAPACITY), size);
    memset((char *)array + count * size, 0, size);
    return array;
}

uint64_t now_ns(void)
{
    struct timespec time;
    if (clock_gettime(CLOCK_MONOTONIC, &time) != 0)
        die("clock_gettime: %s", strerror(errno));
    return (uint64_t)time.tv_sec * 1000000000u + time.tv_nsec;
}

void fill_with_garbage(struct random *random, void *memory, size_t size)
{
    uint8_t *bytes = memory;
    uint64_t word = random_bits(random);
    size_t done = 0;
    for (; done + sizeof word <= size; done += sizeof word) {
        word += 0x9e3779b97f4a7c15u;
        memcpy(bytes + done, &word, sizeof word);
    }
    memcpy(bytes + done, &word, size - done);
}
