#include "survey.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

static int unpack(const rk_stats *stats, struct surveyed *found)
{
    uint32_t first_event = 0;
    int status = rk_stats_runtime(stats, &found->runtime);
    if (status)
        return status;
    found->actors = must_have(calloc(found->runtime.actors + 1, sizeof *found->actors));
    for (size_t at = 0; status == 0 && at < found->runtime.actors; at++) {
        found->actors[at].size = sizeof *found->actors;
        status = rk_stats_actor(stats, at, &found->actors[at]);
    }
    if (found->runtime.events > RK_EVENTS_KEPT) /* the library may be newer than this program */
        first_event = found->runtime.events - RK_EVENTS_KEPT;
    found->runtime.events -= first_event;
    for (size_t at = 0; status == 0 && at < found->runtime.events; at++) {
        found->events[at].size = sizeof *found->events;
        status = rk_stats_event(stats, first_event + at, &found->events[at]);
    }
    return status;
}

static int add_runtime(void *context, const char *name)
{
    struct survey *survey = context;
    rk_stats *stats;
    int status = rk_stats_read(name, &stats);
    if (status == -ENOENT) /* it may have closed since it was listed */
        return 0;
    if (status == -EINVAL)
        return status;

    struct surveyed found = { .runtime.size = sizeof found.runtime };
    if (status == 0)
        status = unpack(stats, &found);
    if (status == 0) {
        found.stats = stats;
    } else {
        rk_stats_free(stats);
        found.error = must_have(strdup(rk_last_error()));
        found.runtime.actors = found.runtime.events = found.runtime.links = 0;
        snprintf(found.runtime.name, sizeof found.runtime.name, "%s", name);
    }
    survey->runtimes = must_have(reallocarray(survey->runtimes, survey->count + 1, sizeof found));
    survey->runtimes[survey->count++] = found;
    return 0;
}

int survey_take(struct survey *survey, const char *name)
{
    *survey = (struct survey){ 0 };
    return name ? add_runtime(survey, name) : rk_stats_list(add_runtime, survey);
}

void survey_free(struct survey *survey)
{
    for (size_t at = 0; at < survey->count; at++) {
        free(survey->runtimes[at].actors);
        rk_stats_free(survey->runtimes[at].stats);
        free(survey->runtimes[at].error);
    }
    free(survey->runtimes);
}
