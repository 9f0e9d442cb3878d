/* Gathering a runtime's spans from successive copies of its stats file. */
#ifndef RKCTL_TRACE_RECORDING_H
#define RKCTL_TRACE_RECORDING_H

#include <rk/graph.h>
#include <rk/stats.h>
#include <signal.h>
#include <stdbool.h>

enum { MOST_SPANS = 500000 };

struct traced_actor {
    char name[RK_NAME_SIZE];
    bool has_sender;
    uint32_t *feeders; /* the actors that were seen connected to it */
    size_t feeder_count;
};

struct recording {
    rk_runtime_stats runtime; /* as first seen */
    int64_t began_ns;
    int64_t collected_ns, read_ns; /* of the newest copy */
    struct traced_actor *actors;
    size_t actor_count;
    uint32_t entries[RK_MAX_ACTORS]; /* in `actors`, for each index of the stats file */
    size_t index_count;
    rk_span *spans; /* those of the first copy are older than began_ns */
    size_t span_count, span_room;
    uint64_t newest_number, missed_spans;
    bool may_have_missed_more;
};

/* Takes the first copy. Returns an exit code, after a complaint if it is not RKCTL_OK.
 * Call recording_free() whatever the result. */
int recording_begin(struct recording *recording, const char *name);

/* Goes on for that long, until *is_stopping, or until it has said why it cannot. */
void recording_continue(struct recording *recording, int64_t duration_ns,
                        const volatile sig_atomic_t *is_stopping);

bool actor_is_fed_by(const struct traced_actor *actor, uint32_t feeder);

void recording_free(struct recording *recording);

#endif
