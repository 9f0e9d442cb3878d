/* An actor's clock and the input that holds it, as every command shows them. */
#ifndef RKCTL_CLOCKS_H
#define RKCTL_CLOCKS_H

#include <rk/stats.h>
#include <stdbool.h>

#include "text.h"

/* Also while the clock is held at 0. */
static inline bool has_clock(const rk_actor_stats *actor)
{
    return actor->clock || actor->holder_kind != RK_HOLDER_NONE;
}

size_t count_clocks(const rk_actor_stats *actors, size_t count);

/* Exact: a date in UTC if it can be nanoseconds since 1970, or else the number. 0 is "-". */
struct figure clock_figure(int64_t time);

/* 0 is null. */
json_t *clock_json(int64_t time);

/* "sender" or "actor", for an actor that has a holder. */
const char *holder_kind_name(const rk_actor_stats *actor);

/* "sender prices", "actor parse, port 1" or "-". It holds a user's bytes. The caller frees it. */
char *holder_text(const rk_actor_stats *actor);

#endif
