/* The runtime's side of a link whose sender or receiver is in another process. It needs the lock.
 */
#ifndef RK_GRAPH_CLIENT_H
#define RK_GRAPH_CLIENT_H

#include "graph/client_layout.h"
#include "graph/graph.h"
#include <sys/types.h>

struct rk_client {
    struct rk_client_layout layout;
    struct rk_memory memory; /* the mapping, but for the successors, which no device addresses */
    int memory_fd;           /* -1 once the client has it */
    pid_t pid;
    uint64_t serial;
    bool is_open;       /* its process may use it */
    bool is_served;     /* that, or its last messages are still to be taken */
    bool lacks_barrier; /* see rk_notifier_prepare_sharing() */
    bool is_told;       /* its notice has an error */
    bool is_damaged;    /* it wrote what no sender or receiver does */
    bool has_diverged;  /* a failover has made fewer replies for it than the GPU had delivered */

    /* Those of supervisor/clients/. */
    struct rk_link *link;
    struct rk_client *next, **place;
    uint32_t news; /* from the socket; atomic, and without the lock */

    int64_t moved_at;     /* when a position last changed */
    uint64_t positions[]; /* in each ring, at the last look; or where a sender's records stop */
};

/* For a new link: makes the memory, and gives its parts to the link's rings and mailbox. */
int rk_client_make(struct rk_link *link, struct rk_ring_shape shape);
void rk_client_free(struct rk_client *client); /* accepts NULL */

int rk_client_expose(struct rk_link *link, struct rk_engine *engine);

/* For each of its rings, before the client uses that. */
void rk_client_prepare_notifiers(const struct rk_client *client, const struct rk_ring *ring);

/* Where the successor of a receiver's ring lies. */
struct rk_memory rk_client_successor(const struct rk_client *client, uint32_t ring);

/* For a client that has closed: whether its rings may be wrong about how many messages the shards
 * have taken from them. */
bool rk_client_is_miscounted(const struct rk_client *client);

/* Tells the client of the link's attention, and of its actor's failure or stop. */
void rk_client_post_notice(struct rk_link *link);

/* Makes `status` the result of the client's later calls, unless they have an error already. */
void rk_client_refuse(struct rk_link *link, int status, const char *sentence);

static inline struct rk_notice *rk_client_notice(const struct rk_client *client)
{
    return client->memory.host;
}

#endif
