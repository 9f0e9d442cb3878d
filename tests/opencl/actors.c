/* Plain C that OpenCL C would read differently, or not at all. It uses no double. */
#include <float.h>
#include <limits.h>
#include <rk/actor.h>
#include <rk/rk.h> /* as a header that is shared with the program might */
#include <stdlib.h>

#include "../support/handler_clock.h"
#include "messages.h"

typedef unsigned int uint;

RK_CONSTANT int32_t primes[] = { 2, 3, 5, 7, 11, 13, 17, 19 };

RK_FUNCTION int clamp(int value, int min, int max)
{
    return value < min ? min : value > max ? max : value;
}

/* It is given a table, a local array and a message, each in another address space. */
RK_FUNCTION int32_t dot(const int32_t *local, const int32_t *global, int length)
{
    int32_t half = 0;
    for (int step = 0; step < length; step++)
        half += local[step] * global[step];
    return half;
}

/* The preprocessor takes a name that it does not know for 0. */
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || __SIZEOF_POINTER__ != 8 || !defined(__GNUC__) || \
    CHAR_BIT != 8 || UINT_MAX != 0xffffffff || LLONG_MAX != INT64_MAX ||                       \
    INTPTR_MAX != INT64_MAX || FLT_MANT_DIG != 24 || !true || !AN_OPTION
enum { BRANCH = 1 };
#else
enum { BRANCH = 2 };
#endif

RK_LANE_ACTOR(mix, rk_none, rk_none, uint64_t, findings)
{
    const unsigned long long kernel = *in * 0x9e3779b97f4a7c15ULL;
    const float x = (float)(*in % 1000) / 100.f + .25f;
    int32_t generic[8];
    const int constant = __builtin_clzll(kernel | 1) + __builtin_popcountll(kernel);
    for (int at = 0; at < 8; at++)
        generic[at] = (int32_t)(kernel >> 8 * at & 255);
    out->whole[0] = kernel >> 32;
    out->whole[1] = *in * 0xbf58476d1ce4e5b9ULL >> 40;
    out->whole[2] = sizeof(long long) + sizeof(long unsigned long int) + sizeof 1LL + sizeof(uint);
    out->whole[3] = (uint64_t)clamp(generic[0], 50, 200);
    out->whole[4] = (uint64_t)dot(primes, generic, 8);
    out->whole[5] = (uint64_t)(abs(generic[1] - 300) - 400) + (uint64_t)constant;
    memmove(generic + 1, generic, 7 * sizeof *generic);
    memcpy(&out->whole[6], generic + 3, sizeof *out->whole);
    out->whole[7] = memcmp(generic, generic + 2, sizeof *generic) > 0;
    out->whole[8] = EDOM + 100 * ENOMSG + 10000 * EOVERFLOW + INT64_C(1000000) * ECANCELED;
    out->whole[9] = (uint64_t)lroundf(x) + (uint64_t)LLONG_MAX;
    out->whole[10] = 'l' + '\'' + '"' + 0x1e;
    out->whole[11] = (uint64_t)INT32_MIN + UINT16_MAX;
    out->whole[12] = BRANCH;
    out->whole[13] =
        (uint64_t)((char)kernel + (signed char)kernel + (char unsigned)kernel + CHAR_MAX);
    out->real[0] = sqrtf(x);
    out->real[1] = expf(-x);
    out->real[2] = powf(x, 2);
    out->real[3] = fmaxf(x, 3);
    out->real[4] = atan2f(x, 1e+1f);
    out->real[5] = ldexpf(x, 3);
    out->real[6] = fmaf(x, x, 0x1p-2f);
    out->real[7] = isnan(x) ? INFINITY : floorf(x);
    out->is_on_opencl = RK_ON_OPENCL;
    return 1;
}

/* One digest for each value that is a multiple of 16. */
RK_TEAM_ACTOR(sift, rk_none, int64_t, series, digest)
{
    int64_t sum = *state;
    int32_t least = INT32_MAX;
    int count = 0;
    RK_FOR_SUM(at, in->count, sum)
        sum += in->values[at];
    RK_FOR_MIN(at, in->count, least)
        least = in->values[at] < least ? in->values[at] : least;
    RK_FOR_EMIT(at, in->count, in->values[at] % 16 == 0, slot, count)
        out[slot] = (digest){ sum, least, at };
    RK_ONCE *state = sum;
    return count;
}
RK_TRAITS(sift, .max_outputs = VALUES / 4);

/* Its timer tells how many orders the key has had since it was last forgotten. */
RK_LANE_ACTOR(alarm, rk_none, uint64_t, order, uint64_t)
{
    ++*state;
    if (in->timer >= 0)
        rk_set_timer(in->timer);
    if (in->forgets)
        rk_forget();
    return 0;
}

RK_ON_TIMER(alarm)
{
    *out = (*state)++;
    return 1;
}

RK_LANE_ACTOR(last_word, rk_none, rk_none, bulk, uint64_t)
{
    *out = in->words[sizeof *in / sizeof *out - 1];
    return 1;
}

/* A team's hooks run one after another. */
RK_TEAM_ACTOR(slow_end, rk_none, uint64_t, uint64_t, uint64_t)
{
    RK_ONCE *state = *in;
    return 0;
}

RK_ON_TICK(slow_end)
{
    return 0;
}

RK_ON_END(slow_end)
{
    RK_ONCE doze((uint32_t)*state);
    return 1;
}

RK_MODULE(opencl_actors, mix, sift, alarm, slow_end, last_word);
