#include "top/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define STALE_NS (2 * RK_SECOND)
#define FILL_MEMORY_NS 5e8

enum { LINKS_SEARCHED = 64 };

static int unpack(struct sample *sample)
{
    rk_runtime_stats *runtime = &sample->runtime;
    runtime->size = sizeof *runtime;
    int status = rk_stats_runtime(sample->file, runtime);
    if (status)
        return status;
    sample->actors = must_have(calloc(runtime->actors + 1, sizeof *sample->actors));
    sample->links = must_have(calloc((size_t)runtime->links + 1, sizeof *sample->links));
    sample->fills = must_have(calloc((size_t)runtime->links + 1, sizeof *sample->fills));
    for (size_t at = 0; status == 0 && at < runtime->actors; at++) {
        sample->actors[at].size = sizeof *sample->actors;
        status = rk_stats_actor(sample->file, at, &sample->actors[at]);
    }
    for (size_t at = 0; status == 0 && at < runtime->links; at++) {
        sample->links[at].size = sizeof *sample->links;
        status = rk_stats_link(sample->file, at, &sample->links[at]);
    }
    /* The library may be newer than this program, and keep more. */
    uint32_t skipped = runtime->events > RK_EVENTS_KEPT ? runtime->events - RK_EVENTS_KEPT : 0;
    runtime->events -= skipped;
    for (size_t at = 0; status == 0 && at < runtime->events; at++) {
        sample->events[at].size = sizeof *sample->events;
        status = rk_stats_event(sample->file, skipped + at, &sample->events[at]);
    }
    if (status)
        return status;
    sample->kernel.size = sizeof sample->kernel;
    sample->has_kernel = rk_stats_kernel(sample->file, &sample->kernel) == 0;
    sample->is_stale = runtime->state == RK_DEAD || rk_now_ns() - runtime->collected_ns >= STALE_NS;
    return 0;
}

static bool is_same_link(const rk_link_stats *one, const rk_link_stats *other)
{
    return one->from == other->from && one->to == other->to && one->from_port == other->from_port &&
           one->to_port == other->to_port && strcmp(one->name, other->name) == 0;
}

/* A depth is of one instant, and a burst must not pass for a backlog. Links keep their order from
 * one reading to the next, so each is sought just after the one before. */
static void average_fills(struct sample *sample, const struct sample *before)
{
    int64_t passed_ns = sample->runtime.collected_ns - before->runtime.collected_ns;
    bool follows = before->runtime.pid == sample->runtime.pid && passed_ns >= 0;
    double kept = follows && !sample->is_stale ? exp(-(double)passed_ns / FILL_MEMORY_NS) : 0;
    for (size_t at = 0, next = 0; at < sample->runtime.links; at++) {
        const rk_link_stats *link = &sample->links[at];
        double fill = link->capacity ? fmin((double)link->depth / (double)link->capacity, 1) : 0;
        for (size_t old = next; old < before->runtime.links && old < next + LINKS_SEARCHED; old++)
            if (is_same_link(link, &before->links[old])) {
                fill += kept * (before->fills[old] - fill);
                next = old + 1;
                break;
            }
        sample->fills[at] = fill;
    }
}

int sample_take(struct sample *sample, const char *name)
{
    struct sample before = *sample;
    *sample = (struct sample){ 0 };
    int status = rk_stats_read(name, &sample->file);
    if (status == 0)
        status = unpack(sample);
    if (status == 0)
        average_fills(sample, &before);
    else
        sample_free(sample);
    sample_free(&before);
    return status;
}

void sample_free(struct sample *sample)
{
    if (sample->file)
        rk_stats_free(sample->file);
    free(sample->actors);
    free(sample->links);
    free(sample->fills);
    *sample = (struct sample){ 0 };
}
