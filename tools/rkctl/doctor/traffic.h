/* Checksummed messages through small rings, on the public API. */
#ifndef RKCTL_DOCTOR_TRAFFIC_H
#define RKCTL_DOCTOR_TRAFFIC_H

#include <rk/rk.h>
#include <stdbool.h>

#include "finding.h"

enum { TRAFFIC_KEYS = 5 };

struct stream {
    bool of_sheets;
    rk_actor *actor;
    rk_sender *sender;
    rk_receiver *receiver;
    uint64_t sent, received, bursts;
    uint64_t sums[TRAFFIC_KEYS];
};

struct traffic {
    rk_runtime *runtime;
    struct stream notes, sheets;
    char error[2 * RK_TEXT_SIZE]; /* why a call below returned false */
};

/* rk_open() with the doctor's actors, whatever RK_BACKEND and RK_RESIDENCY say. */
int traffic_runtime_open(rk_runtime_opts *opts, rk_runtime **runtime);

bool traffic_open(struct traffic *traffic, rk_runtime_opts *opts);

/* Sends a burst, and compares each answer with what it must be. */
bool traffic_exchange(struct traffic *traffic, struct stream *stream);

/* Gets the statistics of the notes' actor, and makes sure that they count each message once. */
bool traffic_count(struct traffic *traffic, rk_actor_stats *stats);

/* Ends the streams, and makes sure that nothing more comes. */
bool traffic_close(struct traffic *traffic);

/* The last word on whether a device is usable: a runtime opens on it and answers. The verdict and
 * the remedy are for one that does not open. */
_Noreturn void traffic_conclude_start(rk_backend backend, int device, enum verdict if_refused,
                                      const char *remedy);

#endif
