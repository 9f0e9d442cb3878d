#ifndef RK_GRAPH_CONNECT_H
#define RK_GRAPH_CONNECT_H

#include "graph/link.h"

/* With the engines held: rk_link_open(), if the graph's rules allow it. */
int rk_link_add(const struct rk_link_spec *spec, struct rk_link **link);

/* The rest needs only the lock. */

/* Notes that a sender has sent the end of its stream. */
void rk_link_end(const struct rk_link *link);

/* Notes that nothing more will feed the actor, here and downstream. */
void rk_actor_begin_end(rk_actor *actor);

/* Whether outputs of `from` lead to `to`, or they are the same. */
bool rk_actor_reaches(rk_actor *from, const rk_actor *to);

#endif
