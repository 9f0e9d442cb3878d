/* Giving each slice a track. Viewers refuse slices that overlap in part, and messages wait side by
 * side, so a stage gets as many tracks as it ever holds traced messages. */
#include <stdlib.h>

#include "text.h"
#include "timeline.h"

/* Times are written as decimal microseconds, which a viewer may round by a nanosecond. */
enum { GAP_NS = 3 };

static struct track track_for(const struct slice *slice)
{
    bool is_work = slice->stage == STAGE_COMPUTE || slice->stage == STAGE_REDUCE;
    return (struct track){ slice->span->actor, slice->stage, is_work ? slice->span->shard : 0,
                           slice->ended_ns };
}

static int compare_places(const struct track *a, const struct track *b)
{
    if (a->actor != b->actor)
        return a->actor < b->actor ? -1 : 1;
    if (a->stage != b->stage)
        return a->stage < b->stage ? -1 : 1;
    return (a->shard > b->shard) - (a->shard < b->shard);
}

static int by_place_then_time(const void *one, const void *other, void *context)
{
    const struct slice *slices = context;
    const struct slice *a = &slices[*(const size_t *)one], *b = &slices[*(const size_t *)other];
    struct track first = track_for(a), second = track_for(b);
    int order = compare_places(&first, &second);
    return order ? order : (a->began_ns > b->began_ns) - (a->began_ns < b->began_ns);
}

void timeline_lay_out(struct timeline *timeline)
{
    size_t count = timeline->slice_count, *order = must_have(calloc(count + 1, sizeof *order));
    struct track *tracks = timeline->tracks = must_have(calloc(count + 1, sizeof *tracks));
    for (size_t at = 0; at < count; at++)
        order[at] = at;
    qsort_r(order, count, sizeof *order, by_place_then_time, timeline->slices);

    for (size_t at = 0, first_of_place = 0; at < count; at++) {
        struct slice *slice = &timeline->slices[order[at]];
        struct track wanted = track_for(slice);
        if (compare_places(&wanted, &tracks[first_of_place]) != 0)
            first_of_place = timeline->track_count;
        size_t track = first_of_place;
        while (track < timeline->track_count && tracks[track].ended_ns > slice->began_ns - GAP_NS)
            track++;
        timeline->track_count += track == timeline->track_count;
        tracks[track] = wanted;
        slice->track = track;
    }
    free(order);
}
