/* One look at this user's runtimes, through their stats files. */
#ifndef RKCTL_SURVEY_H
#define RKCTL_SURVEY_H

#include <rk/stats.h>

struct surveyed {
    rk_runtime_stats runtime; /* only the name, if there is an error */
    rk_actor_stats *actors;
    rk_event events[RK_EVENTS_KEPT];
    rk_stats *stats; /* for the rest of the file; NULL if there is an error */
    char *error;     /* why its file could not be read, or NULL */
};

struct survey {
    struct surveyed *runtimes;
    size_t count;
};

/* Takes the runtime of that name, or all of them for NULL. Finding none is not an error.
 * -EINVAL: no runtime can have the name. Call survey_free() whatever the result. */
int survey_take(struct survey *survey, const char *name);

void survey_free(struct survey *survey);

#endif
