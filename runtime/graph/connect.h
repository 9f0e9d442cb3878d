/* Which links may be made, and when an actor's stream ends. All of it needs the lock. */
#ifndef RK_GRAPH_CONNECT_H
#define RK_GRAPH_CONNECT_H

#include "graph/link.h"

int rk_check_port(const rk_actor *actor, bool is_output, uint32_t port);
int rk_link_check(const struct rk_link_spec *spec);

/* Whether `from` is `to`, or its outputs lead there. */
bool rk_actor_reaches(rk_actor *from, const rk_actor *to);

/* A new link keeps its consumer's stream from ending, until the second is called. A client's link
 * holds the actor open instead, and so needs its engine quiesced unless it is held already. */
void rk_link_count_feed(const struct rk_link *link);
void rk_link_end(const struct rk_link *link);

/* Nothing more will feed the actor. */
void rk_actor_begin_end(rk_actor *actor);

/* Senders of other processes come and go, and none of them ends the actor's stream. But the stream
 * must not end under them, so from the first on, the actor's shards expect one more end. They get
 * it once no such sender is left, and either the program's own feeds have ended or the runtime
 * closes.
 *
 * The first and the last need the actor's engine quiesced. */
void rk_actor_hold_open(rk_actor *actor);
bool rk_actor_is_held_in_vain(const rk_actor *actor);
int rk_actor_release_hold(rk_actor *actor);

/* With its engine quiesced, once a client that held its clock has gone: has its shards work the
 * clock out anew. Without a hold for clients, an end that does so is on its way. */
int rk_actor_review_clock(rk_actor *actor);

#endif
