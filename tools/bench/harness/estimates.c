#include "harness/estimates.h"

#include <math.h>
#include <stdlib.h>

#include "harness/json.h"

static json_t *estimates;

void read_estimates(const char *path)
{
    json_error_t error = { .text = "it names no file that holds a JSON object" };
    json_decref(estimates);
    estimates = path ? json_load_file(path, 0, &error) : NULL;
    if (json_is_object(estimates))
        return;
    fprintf(stderr, "rk-bench: --estimates takes the GPU model's JSON: %s\n",
            estimates ? "this is no object" : error.text);
    exit(EXIT_USAGE);
}

void add_estimate(const char *name, double value)
{
    if (!estimates)
        estimates = made(json_object());
    if (json_object_set_new(estimates, name, json_real(value)))
        fail("cannot build the report");
}

double estimate_for(const struct contest *contest, const struct contender *contender)
{
    if (!contender->estimate)
        return NAN;
    const json_t *entry = json_object_get(estimates, contender->estimate);
    if (json_is_number(entry))
        return json_number_value(entry);
    double unit = contest->measures[0].per_second;
    const json_t *figure = json_object_get(entry, unit ? "per_second" : "ns");
    return json_is_number(figure) ? json_number_value(figure) / (unit ? unit : 1) : NAN;
}
