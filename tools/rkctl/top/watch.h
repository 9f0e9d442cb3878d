/* All that the screen shows, collected from one runtime's stats file and from a monitor. */
#ifndef RKCTL_TOP_WATCH_H
#define RKCTL_TOP_WATCH_H

#include <rk/monitor.h>

#include "top/bottleneck.h"
#include "top/history.h"

enum { SENTENCE_SIZE = 512 };

struct watch {
    const char *wanted;          /* the only runtime to show, or NULL */
    char (*names)[RK_NAME_SIZE]; /* otherwise all that there are */
    size_t name_count;
    char name[RK_NAME_SIZE];     /* the one shown, or "" */
    bool stays;                  /* it was chosen or seen alive, so its death is to be seen too */
    char problem[SENTENCE_SIZE]; /* why there is no sample, or "" if there is no such runtime */

    struct sample sample;
    struct history history;
    struct graph graph;
    struct bottlenecks bottlenecks;

    rk_monitor *monitor;
    rk_device_reading *devices;
    size_t device_count;
    char device_note[SENTENCE_SIZE];

    int64_t next_list_ns, next_sample_ns;
};

void watch_open(struct watch *watch, const char *wanted);

/* Reads whatever is due. */
void watch_update(struct watch *watch, int64_t now_ns);

/* Goes to the next runtime for 1, and the one before for -1. */
void watch_turn(struct watch *watch, int step);

/* Where the runtime is among `names`, or name_count. */
size_t watch_position(const struct watch *watch);

void watch_close(struct watch *watch);

#endif
