/* A running mean and variance for each key, as a lane actor that answers only for outliers. */
#include <rk/actor.h>

#include "messages.h"

typedef struct moments {
    uint64_t count;
    double mean;
    double squares; /* the sum of squared distances from the mean, measured in `unit` */
    double unit;
} moments;

/* The square of 1e200 is infinite in a double, and that of 1e-200 is zero. Distances of such sizes
 * get a unit of their own. It is a power of two, so dividing by it loses no digits. */
RK_FUNCTION double unit_for(double distance)
{
    return fabs(distance) > 0x1p400 ? 0x1p700 : fabs(distance) < 0x1p-400 ? 0x1p-700 : 1;
}

RK_LANE_ACTOR(zscore, thresholds, moments, reading, outlier)
{
    const moments before = *state;
    const double distance = in->value - before.mean;
    const double unit =
        before.squares > 0 ? fmax(before.unit, unit_for(distance)) : unit_for(distance);
    const double rescale = before.squares > 0 ? before.unit / unit : 0;

    /* Welford's update, which loses no digits when the mean is far from zero. */
    state->count += 1;
    state->mean += distance / (double)state->count;
    state->squares =
        before.squares * rescale * rescale + distance / unit * ((in->value - state->mean) / unit);
    state->unit = unit;

    if (before.count < params->warmup || before.count < 2)
        return 0;
    const double stddev = sqrt(before.squares / (double)(before.count - 1)) * before.unit;
    if (stddev == 0)
        return 0;

    out->row = in->row;
    out->value = in->value;
    out->mean = before.mean;
    out->stddev = stddev;
    out->z = distance / stddev;
    return fabs(out->z) > params->sigma ? 1 : 0;
}

RK_MODULE(outlier_actors, zscore);
