/* The scripted host. Its own work takes no time, and it sends again HOST_TURN after a reply. */
#ifndef GPUMODEL_HOST_H
#define GPUMODEL_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Messages are numbered from 0. Neither function may wait. `receive` checks what it gets, and
 * returns how many replies that was. */
struct traffic {
    size_t (*send)(uint64_t first, size_t most);
    size_t (*receive)(uint64_t first);
};

/* Medians. A count that could not be taken is NAN. */
struct trips {
    double ns, on_gpu_ns;
    double to_reply, fences, crossings; /* on the message's path */
    double to_next_poll, system_fences; /* on the replying warp */
};

struct rate {
    double per_second, instructions_each;
};

/* Prints the instructions of a typical trip, or of one window of a flow. */
extern bool wants_trace;

/* These three are called during a script. */
struct trips time_trips(struct traffic traffic);
double time_after_silence(struct traffic traffic);
struct rate time_flow(struct traffic traffic, size_t burst, size_t window, size_t windows);

#endif
