/* Messages, allocation, time and random numbers. */
#ifndef GPUSIM_SUPPORT_H
#define GPUSIM_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* Both write one line to standard error. */
void note(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1);

/* Formats into `text`, cutting it short if need be, and returns it. */
const char *format_text(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* For the calls that return an error number. */
void must(int error, const char *call);

/* These die rather than fail. `allocate` gives zeros. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *copy_text(const char *text, size_t length) __attribute__((returns_nonnull));

/* Adds a zeroed element to an array that only ever grows this way, and gives its address. */
#define APPEND(array, count) \
    ((array) = grow_array(array, count, sizeof(*(array))), &(array)[(count)++])
void *grow_array(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

uint64_t now_ns(void);

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93u;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93u;
    return value ^ value >> 32;
}

struct random {
    uint64_t state;
};

static inline uint64_t random_bits(struct random *random)
{
    return scramble(random->state += 0x9e3779b97f4a7c15u);
}

static inline uint32_t random_below(struct random *random, uint32_t limit)
{
    return (random_bits(random) >> 32) * limit >> 32;
}

static inline bool one_in(struct random *random, uint32_t odds)
{
    return random_below(random, odds) == 0;
}

void fill_with_garbage(struct random *random, void *memory, size_t size);

#endif
