#ifndef RK_ENDPOINT_DRAIN_H
#define RK_ENDPOINT_DRAIN_H

#include "graph/graph.h"

/* rk_drain() for the library's own use. Without `tells_losses`, a later call reports any losses. */
int rk_actor_drain(rk_actor *actor, int64_t timeout_ns, bool tells_losses);

/* Does the supervisor's work while a runtime closes. The result is ignored. */
typedef int64_t rk_service_fn(rk_runtime *runtime);

/* Drains every actor. It needs the lock, which it drops while it waits. */
int rk_graph_settle(rk_runtime *runtime, struct rk_patience patience, rk_service_fn *service);

#endif
