#include "figures.h"

#include <math.h>
#include <stdio.h>

static const struct figure unknown = { "-" };

static struct figure fixed(double value, int decimals, const char *unit)
{
    struct figure figure = unknown;
    if (isfinite(value))
        snprintf(figure.text, sizeof figure.text, "%.*f%s", decimals, value, unit);
    return figure;
}

struct figure time_figure(double ns)
{
    return isfinite(ns) ? duration_figure(ns) : unknown;
}

struct figure rate_figure(double count)
{
    return isfinite(count) ? count_figure(count) : unknown;
}

struct figure share_figure(double share)
{
    return fixed(100 * share, 0, "%");
}

struct figure decimal_figure(double value)
{
    return fixed(value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, "");
}

struct figure whole_figure(double value)
{
    return fixed(value, 0, "");
}

struct figure memory_figure(double bytes)
{
    return isfinite(bytes) ? bytes_figure(bytes) : unknown;
}
