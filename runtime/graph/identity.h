/* The name by which a later process finds a sender or a receiver again, and how far it had come. */
#ifndef RK_GRAPH_IDENTITY_H
#define RK_GRAPH_IDENTITY_H

#include "base/file_position.h"
#include "graph/graph.h"

struct rk_identity {
    char name[RK_NAME_SIZE]; /* "" once a newer sender has taken it */
    /* What came before the rings' first records; or, once its link is gone, everything. */
    uint64_t messages, controls;
    uint32_t port;
    struct rk_file_position file; /* where a source that had the sender has ended */
    /* A sender opened before rk_start() is opened again by a process that resumes, which must then
     * learn that it has ended. */
    bool outlasts_link;
    bool is_suspended;    /* the sender sends no more, and no end either: a later run goes on */
    struct rk_link *link; /* NULL once that is gone */
    struct rk_identity *next;
};

/* With the lock. `name` may be NULL. The caller frees it, or gives it to a link. */
int rk_identity_make(rk_actor *actor, bool of_sender, const char *name, struct rk_identity **made);
void rk_identity_give(struct rk_identity *identity, struct rk_link *link);

/* With the lock: whether an open sender, or an open receiver, has the name. */
bool rk_identity_is_taken(rk_actor *actor, bool of_sender, const char *name);

/* For a link that is about to be freed. */
void rk_identity_retire(struct rk_link *link);
void rk_identities_free(rk_actor *actor);

/* Adds up a handle's stream so far. Only for its producer, or while that writes nothing. */
void rk_identity_count(const struct rk_link *link, uint64_t *messages, uint64_t *controls);

#endif
