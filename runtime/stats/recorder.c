#include <rk/recorder.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/histogram.h"

struct rk_recorder {
    struct rk_histogram histogram;
};

int rk_recorder_open(rk_recorder **recorder)
{
    *recorder = calloc(1, sizeof **recorder);
    return *recorder ? 0 : rk_fail(-ENOMEM, "there is no memory for a recorder");
}

void rk_recorder_record(rk_recorder *recorder, uint64_t latency_ns, uint64_t times)
{
    struct rk_histogram *histogram = &recorder->histogram;
    if (!times)
        return;
    histogram->buckets[rk_bucket_of(latency_ns)] += times;
    histogram->samples += times;
    histogram->max_ns = RK_MAX(histogram->max_ns, latency_ns);
}

void rk_recorder_add(rk_recorder *recorder, const rk_recorder *other)
{
    rk_histogram_add(&recorder->histogram, &other->histogram);
}

rk_latency rk_recorder_read(const rk_recorder *recorder)
{
    return rk_histogram_summarise(&recorder->histogram);
}

void rk_recorder_close(rk_recorder *recorder)
{
    free(recorder);
}
