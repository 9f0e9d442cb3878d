/* A running mean and variance for each key, as a lane actor that answers only for outliers. */
#include <rk/actor.h>

#include "messages.h"

typedef struct moments {
    uint64_t count;
    double mean;
    double squares; /* the sum of squared distances from the mean */
} moments;

RK_LANE_ACTOR(zscore, thresholds, moments, reading, outlier)
{
    const moments before = *state;
    const double distance = in->value - before.mean;

    /* Welford's update, which loses no digits when the mean is far from zero. */
    state->count += 1;
    state->mean += distance / (double)state->count;
    state->squares += distance * (in->value - state->mean);

    if (before.count < params->warmup || before.count < 2)
        return 0;
    const double stddev = sqrt(before.squares / (double)(before.count - 1));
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
