/* Telling shards which of their inputs will bring watermarks. A shard would learn that from an
 * input's first one, but by then another input may have moved the clock past its messages. */
#ifndef RK_GRAPH_WATERMARKS_H
#define RK_GRAPH_WATERMARKS_H

#include "graph/link.h"

/* With the lock: whether a shard could act on a sender's first tick, or pass it on, before it knows
 * of another input's. If not, rk_watermarks_expect() can be left out. */
bool rk_watermarks_may_race(const struct rk_link *link);

/* With its engine quiesced: whether a new reader of the actor is to expect watermarks. */
bool rk_watermarks_flow_from(const rk_actor *actor);

/* With all engines quiesced: the actor's senders that bring watermarks hold its clock from now on,
 * and so does every connection downstream. A sender that has been declared idle stays so. */
void rk_watermarks_expect(rk_actor *actor);

/* The same, for a new sender with RK_EVENT_TIME. */
void rk_watermarks_declare(struct rk_link *link);

/* For a quiesced shard whose inputs the host has changed: finds which holds its clock. */
void rk_shard_survey_clock(struct rk_shard *shard);

/* With the engine quiesced: whether a shard's clock is held by a ring of this link to an actor. */
bool rk_link_holds_clock(const struct rk_link *link);

#endif
