#include "values.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are copied in the file's order");

static double from_half(const unsigned char *bytes)
{
    const int exponent = bytes[1] >> 2 & 31, fraction = (bytes[1] & 3) << 8 | bytes[0];
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(fraction + 1024, exponent - 25);
    return bytes[1] >> 7 ? -size : size;
}

static double from_bfloat(const unsigned char *bytes)
{
    float value;
    memcpy(&value, (unsigned char[]){ 0, 0, bytes[0], bytes[1] }, sizeof value);
    return value;
}

static double from_double(const unsigned char *bytes)
{
    double value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static const struct dtype {
    const char *name;
    size_t size;
    double (*read)(const unsigned char *bytes); /* of those that become F32 */
} dtypes[] = { { "F16", 2, from_half },
               { "BF16", 2, from_bfloat },
               { "F64", 8, from_double },
               { "F32", 4 },
               { "C64", 8 },
               { "BOOL", 1 },
               { "I8", 1 },
               { "U8", 1 },
               { "I16", 2 },
               { "U16", 2 },
               { "I32", 4 },
               { "U32", 4 },
               { "I64", 8 },
               { "U64", 8 },
               { NULL } };

static const struct dtype *find(const char *name)
{
    const struct dtype *dtype = dtypes;
    while (dtype->name && strcmp(dtype->name, name) != 0)
        dtype++;
    return dtype;
}

size_t rk_dtype_size(const char *dtype)
{
    return find(dtype)->size;
}

bool rk_dtype_converts(const char *from, const char *to)
{
    return strcmp(from, to) == 0 || (strcmp(to, "F32") == 0 && find(from)->read);
}

bool rk_convert_values(const char *from, const char *to, const unsigned char *values, size_t count,
                       unsigned char *into)
{
    const struct dtype *dtype = find(from);
    if (strcmp(from, to) == 0) {
        if (into)
            memcpy(into, values, count * dtype->size);
        return true;
    }
    for (size_t at = 0; at < count; at++) {
        const double wide = dtype->read(values + at * dtype->size);
        if (isfinite(wide) && fabs(wide) > FLT_MAX)
            return false;
        const float value = (float)wide;
        if (into)
            memcpy(into + at * sizeof value, &value, sizeof value);
    }
    return true;
}
