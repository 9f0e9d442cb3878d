/* Changing a running graph. The data path takes no lock, so a change first quiesces the engines
 * that it touches: each stops between two batches, until the change ends. */
#ifndef RK_GRAPH_CHANGE_H
#define RK_GRAPH_CHANGE_H

#include "graph/graph.h"

/* Only an interrupt that is still to come ends it. */
struct rk_patience rk_change_patience(const rk_runtime *runtime, int64_t timeout_ns);

/* Waits for other changes to end, and takes the lock. No engine is quiesced yet.
 *
 * The first is for a call without a timeout. Only an interrupt that is still to come ends it, so a
 * program can take a snapshot and tidy up after one. */
int rk_change_begin(rk_runtime *runtime);
int rk_change_begin_within(rk_runtime *runtime, struct rk_patience patience);

/* Quiesces these engines too, and frees those of their links that nobody needs any more. It drops
 * the lock while it waits, for no longer than the runtime's deadline.
 *
 * If an engine is lost, it quiesces all of them, and has the lost one's actors taken over. So the
 * caller's actors are on quiesced engines, even if no longer on those that it asked for.
 *
 * After an error the lock may be gone, and the caller may only end the change. */
int rk_change_quiesce(rk_runtime *runtime, rk_engine_set engines);

void rk_change_end(rk_runtime *runtime);

/* These begin a change and quiesce: the engines that `touched` gives for the actor, or all. After
 * an error the change has ended. */
int rk_change_actor(rk_actor *actor, rk_engine_set (*touched)(const rk_actor *actor));
int rk_change_everything(rk_runtime *runtime);

/* The first gives the actor's engines, and any that has pinned its memory. The second adds those of
 * the actors connected to it. */
rk_engine_set rk_engine_of(const rk_actor *actor);
rk_engine_set rk_engines_around(const rk_actor *actor);

/* Without the lock: returns once the change that is under way, if any, has ended. */
void rk_graph_await_change(rk_runtime *runtime);

/* How long the supervisor waits for an engine, so that a stuck handler does not keep it from its
 * other work. */
#define RK_SERVICE_PATIENCE_NS RK_SECOND

/* For a thread that has the lock already, and keeps it. The first may add to `engines`, as above.
 * After the second has timed out all engines stay quiesced, so they stop if their handlers ever
 * return. */
int rk_graph_quiesce(rk_runtime *runtime, rk_engine_set *engines, struct rk_patience patience);
int rk_graph_quiesce_for_good(rk_runtime *runtime, struct rk_patience patience);
void rk_graph_resume(rk_runtime *runtime, rk_engine_set engines);

/* As rk_graph_quiesce(), for the supervisor's work that can wait. After each timeout it refuses
 * those engines for longer. */
int rk_graph_quiesce_for_chores(rk_runtime *runtime, rk_engine_set *engines);

/* Without the lock: has these engines stop for a moment, which flushes all that they have written.
 */
int rk_graph_flush(rk_runtime *runtime, rk_engine_set engines, struct rk_patience patience);

/* The error of a wait that another thread's change has outlasted. */
int rk_change_refuse_to_wait(struct rk_patience patience);

/* Within a change: adds a device to the runtime's engines, as often suspended as the others. */
void rk_graph_add_device(rk_runtime *runtime, struct rk_engine *engine);

/* Undoes every rk_gpu_suspend(). */
void rk_graph_lift_suspensions(rk_runtime *runtime);

#endif
