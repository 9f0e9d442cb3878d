#include "targets.h"

#include <stdio.h>
#include <string.h>

#include "fail.h"

/* Times and rates stand beside the counts, so that work moved behind the reply or to another warp
 * still shows. */
static const struct target {
    const char *case_name, *figure;
    enum { AT_MOST, AT_LEAST, AT_MOST_FLAGS } kind;
    double limit;
} targets[] = {
    { "lone", "ns", AT_MOST_FLAGS, 1.2 },
    { "lone", "poll_to_reply", AT_MOST, 70 },
    { "lone", "reply_to_poll", AT_MOST, 40 },
    { "lone", "system_fences", AT_MOST, 0 },
    { "lone_keyed", "ns", AT_MOST_FLAGS, 1.35 },
    { "lone_keyed", "poll_to_reply", AT_MOST, 130 },
    { "lone_keyed", "reply_to_poll", AT_MOST, 40 },
    { "lone_keyed", "system_fences", AT_MOST, 0 },
    { "lone_two_receivers", "ns", AT_MOST_FLAGS, 1.65 },
    { "chain3", "ns", AT_MOST_FLAGS, 1.45 },
    { "chain3", "poll_to_reply", AT_MOST, 220 },
    { "chain3", "reply_to_poll", AT_MOST, 40 },
    { "chain3", "system_fences", AT_MOST, 0 },
    { "stage", "instructions", AT_MOST, 62 }, /* the aim is 50 */
    { "hop", "ns", AT_MOST, 1000 },
    { "hop", "fences", AT_MOST, 0 },
    { "lstm", "ns", AT_MOST, 6500 },
    { "lstm", "poll_to_reply", AT_MOST, 1200 },
    { "burst", "per_second", AT_LEAST, 150e6 },
    { "burst", "instructions_per_32", AT_MOST, 200 },
    { "burst_keyed", "per_second", AT_LEAST, 60e6 },
    { "burst_keyed", "instructions_per_32", AT_MOST, 550 }, /* the aim is 450 */
    { "large", "per_second", AT_LEAST, 25e9 },
};

static bool meets(const struct target *target, const struct figure *figure)
{
    while (figure->name && strcmp(figure->name, target->figure) != 0)
        figure++;
    if (!figure->name)
        fail("the case %s has no figure %s", target->case_name, target->figure);
    double limit = target->limit * (target->kind == AT_MOST_FLAGS ? flag_ns() : 1);
    if (target->kind == AT_LEAST ? figure->value >= limit : figure->value <= limit)
        return true;
    fprintf(stderr, "MISSED: %s %s is estimated at %.5g, and must be at %s %.5g\n",
            target->case_name, target->figure, figure->value,
            target->kind == AT_LEAST ? "least" : "most", limit);
    return false;
}

bool meets_targets(const char *case_name, const struct figure *figures)
{
    bool meets_all = true;
    for (size_t at = 0; at < sizeof targets / sizeof *targets; at++)
        if (!strcmp(targets[at].case_name, case_name))
            meets_all &= meets(&targets[at], figures);
    return meets_all;
}
