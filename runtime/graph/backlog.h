/* The host's side of device/backlog.h: memory for the outputs of ports that have had no reader, and
 * their way to the first one. All of it needs the engines quiesced. */
#ifndef RK_GRAPH_BACKLOG_H
#define RK_GRAPH_BACKLOG_H

#include "graph/link.h"

/* The ports of a new actor that can have outputs. */
uint32_t rk_backlog_ports_of(const struct rk_type *type);

/* For an actor that may be about to run. Most get their readers first, and need no memory. */
int rk_backlogs_provide(rk_actor *actor);

/* Makes a ring of a new link, with its share of the backlog of the port that feeds it, if any. */
int rk_backlog_make_ring(struct rk_link *link, uint32_t index, struct rk_ring_shape shape);

/* Once that link is attached: ends those backlogs, and counts what its rings had no room for. */
void rk_backlogs_hand_over(struct rk_link *link);

/* Outputs that no reader will get. */
void rk_backlog_count_missed(rk_actor *actor, uint64_t outputs);

#endif
