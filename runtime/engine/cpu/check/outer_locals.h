/* Finds a parallel loop or an RK_ONCE that assigns a local from outside it. On the GPU each thread
 * has its own copy of that local, so the back ends would disagree.
 *
 * Such a construct may leave its work only in memory. So the handler runs once to record the memory
 * after it, and once more with that memory put in the construct's place. If the results differ,
 * something came out of the construct by another way. */
#ifndef RK_ENGINE_CPU_CHECK_OUTER_LOCALS_H
#define RK_ENGINE_CPU_CHECK_OUTER_LOCALS_H

#include "engine/cpu/check/sandbox.h"

/* How large `recording` has to be. */
size_t rk_recording_bytes(const struct rk_sandbox *sandbox);

/* For a call that gives the same results in every run. Of a construct that it comes to several
 * times, this tries the first or the last. False if one is at fault; see the sandbox's `mistake`.
 */
bool rk_check_outer_locals(struct rk_sandbox *sandbox, const struct rk_invocation *invocation,
                           bool tries_last, void *recording);

#endif
