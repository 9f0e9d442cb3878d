/* Links that are made before anyone has asked for them.
 *
 * A kernel learns of a new ring only when it is launched. So when a running actor gets one sender
 * or reply receiver after another, each change makes some more links like it, and the next handles
 * take those without quiescing anything. An engine polls a spare like any other ring, so an actor
 * has none until that happens, and those that nobody takes are freed again.
 *
 * A receiver of all outputs cannot be a spare, as it would have to get them before it is opened.
 * All of this needs the lock. */
#ifndef RK_GRAPH_SPARES_H
#define RK_GRAPH_SPARES_H

#include "graph/link.h"

/* A spare for `spec`, or NULL. If `any_origin`, it is for a receiver whose sender has none yet. */
struct rk_link *rk_spares_take(const struct rk_link_spec *spec, bool any_origin);

/* With the engine quiesced, after `model` has had to be made. `requests` is the link of the sender
 * whose replies it takes, or NULL. A failure only leaves fewer spares. */
void rk_spares_make(const struct rk_link *model, const struct rk_link *requests);

/* Both give up all of an actor's spares. The first is for one whose stream ends, and the second
 * needs its engine quiesced. */
void rk_spares_end(rk_actor *actor);
void rk_spares_drop(rk_actor *actor);

/* A number for a sender that wants its own replies, or 0 if all are in use. */
uint16_t rk_origin_choose(rk_runtime *runtime);

/* For a client that has got another receiver than the spare that was made for its sender. That one
 * would fill with copies of its replies. */
void rk_spares_give_up_origin(rk_runtime *runtime, uint16_t origin);

#endif
