#include "clocks.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

/* This is in 1973. A smaller time is more likely to be in another unit, or from another origin. */
#define EARLIEST_DATE_NS INT64_C(100000000000000000)

size_t count_clocks(const rk_actor_stats *actors, size_t count)
{
    size_t clocks = 0;
    for (size_t at = 0; at < count; at++)
        clocks += has_clock(&actors[at]);
    return clocks;
}

struct figure clock_figure(int64_t time)
{
    struct figure figure = { "-" };
    struct tm parts;
    const time_t seconds = (time_t)(time / RK_SECOND);
    if (time >= EARLIEST_DATE_NS && gmtime_r(&seconds, &parts)) {
        const size_t length = strftime(figure.text, sizeof figure.text, "%FT%T", &parts);
        int fraction = (int)(time % RK_SECOND), digits = 9;
        for (; digits && fraction % 1000 == 0; digits -= 3)
            fraction /= 1000;
        snprintf(figure.text + length, sizeof figure.text - length, "%s%.*dZ", digits ? "." : "",
                 digits, fraction);
    } else if (time) {
        snprintf(figure.text, sizeof figure.text, "%" PRId64, time);
    }
    return figure;
}

json_t *clock_json(int64_t time)
{
    return time ? json_integer(time) : json_null();
}

const char *holder_kind_name(const rk_actor_stats *actor)
{
    return actor->holder_kind == RK_HOLDER_ACTOR ? "actor" : "sender";
}

char *holder_text(const rk_actor_stats *actor)
{
    if (actor->holder_kind == RK_HOLDER_NONE)
        return format_text("-");
    if (!actor->holder_port)
        return format_text("%s %s", holder_kind_name(actor), actor->holder);
    return format_text("%s %s, port %" PRIu32, holder_kind_name(actor), actor->holder,
                       actor->holder_port);
}
