/* rk as a contender that reads: a source on the client's seat, and an actor of modules/streams.c on
 * the worker's. */
#ifndef BENCH_INTAKE_H
#define BENCH_INTAKE_H

#include "harness/rig.h"

struct intake {
    struct rig rig;
    rk_receiver *verdict;
    uint64_t count;
};

/* It reads nothing yet. `flags` are the source's. */
struct intake open_intake(const char *type, int fd, uint32_t flags, uint64_t count);

/* Starts it, and returns the nanoseconds until the actor has found all `count` right. */
int64_t time_intake(const struct intake *intake);

#endif
