/* Statistics as JSON, under the keys of `rkctl status --json`. The caller owns each result. */
#ifndef RKCTL_STATUS_JSON_H
#define RKCTL_STATUS_JSON_H

#include <jansson.h>

#include "survey.h"

json_t *latency_json(const rk_latency *latency);
json_t *pipeline_json(const rk_pipeline_stats *pipeline);
json_t *tile_json(const rk_tile_stats *tiles);
json_t *kernel_json(const rk_kernel_stats *kernel);

/* Without its histograms, pipeline and tiles. */
json_t *actor_json(const rk_actor_stats *actor);

/* Everything, with its actors, links, kernel and events. */
json_t *runtime_json(const struct surveyed *found);

#endif
