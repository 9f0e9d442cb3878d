/* The floating-point formats. A double holds any value of any of them exactly. */
#ifndef GPUSIM_FORMATS_H
#define GPUSIM_FORMATS_H

#include "ptx/program.h"

#include <string.h>

static inline float as_float(uint64_t bits)
{
    uint32_t narrow = bits;
    float value;
    memcpy(&value, &narrow, sizeof value);
    return value;
}

static inline double as_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A GPU makes only one single-precision NaN. */
static inline uint64_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return __builtin_isnan(value) ? INT32_MAX : bits;
}

static inline uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline bool is_pair(enum type type)
{
    return type == TYPE_F16X2 || type == TYPE_BF16X2;
}

/* Of a pair, these take the low half. `flush` makes a subnormal zero. */
double unpack_float(enum type type, uint64_t bits, bool flush);
uint64_t pack_float(enum type type, double value, enum rounding rounding, bool flush);

double round_to_integer(double value, enum rounding rounding);

/* Into [0, 1], with NaN as 0. */
double saturate(double value);

/* Sets how the processor rounds. Set it back to nearest afterwards. */
void use_rounding(enum rounding rounding);

#endif
