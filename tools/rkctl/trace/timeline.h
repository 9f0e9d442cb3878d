/* A recording as slices of time, each on a track where it overlaps no other. */
#ifndef RKCTL_TRACE_TIMELINE_H
#define RKCTL_TRACE_TIMELINE_H

#include <stdio.h>

#include "recording.h"

#define NO_SLICE SIZE_MAX

/* In the order of an actor's tracks. The waits come last, as a deep queue needs many. */
enum stage { STAGE_COMPUTE, STAGE_REDUCE, STAGE_INPUT, STAGE_OUTPUT };

struct slice {
    const rk_span *span;
    enum stage stage;
    int64_t began_ns, ended_ns;
    size_t message;  /* counts from 1, in the order of sending */
    size_t previous; /* the slice that the message came from, or NO_SLICE */
    size_t track;
};

struct track {
    uint32_t actor;
    enum stage stage;
    uint32_t shard; /* 0 for a wait */
    int64_t ended_ns;
};

struct timeline {
    struct slice *slices;
    struct track *tracks; /* in order of actor */
    size_t slice_count, track_count;
    size_t messages, steps;
};

/* Fills in the slices, but for their tracks. It sorts the spans, which the slices point at. */
void timeline_join(struct timeline *timeline, struct recording *recording);

void timeline_lay_out(struct timeline *timeline);

/* Writes Chrome's trace JSON. Returns false, with errno set, at the first write that fails. */
bool timeline_write(const struct timeline *timeline, const struct recording *recording, FILE *out);

#endif
