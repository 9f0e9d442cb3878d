/* Which device runs which shard, and opening a device when it is first named. */
#ifndef RK_GRAPH_DEVICES_H
#define RK_GRAPH_DEVICES_H

#include "graph/graph.h"

/* Opens those that are not open yet. That can take seconds, so the caller holds no lock and has
 * quiesced nothing. */
int rk_graph_open_devices(rk_runtime *runtime, const struct rk_device_names *names);

/* Refuses a list of which some names would go to no shard. */
int rk_check_devices_fit(const struct rk_device_names *names, uint32_t shards);

/* With the lock, for devices that are open: gives each shard its engine, if the actor can run
 * there. Without names the runtime chooses. */
int rk_actor_choose_engines(const rk_actor *actor, const struct rk_device_names *names,
                            struct rk_engine *chosen[RK_MAX_SHARDS]);

/* With the lock: the shortest list of names that places its shards where they are. */
void rk_actor_name_devices(const rk_actor *actor, char text[RK_DEVICE_LIST_SIZE]);

#endif
