/* Controlling a runtime from another process of the same user, as rkctl does.
 *
 * Each call has the runtime of that name make rk_pause(), rk_resume(), rk_move(), rk_move_to() or
 * rk_profile(), and returns that call's result and error sentence. rk_close() lifts a pause made
 * so. Besides:
 *   -ESRCH         this user has no runtime of that name
 *   -ENOENT        the runtime has no actor of that name
 *   -EPIPE         the actor was stopped, or has failed
 *   -ECONNREFUSED  the runtime is dead, or takes no requests
 *   -ETIMEDOUT     nothing was done, and nothing will be
 *   -EINPROGRESS   the runtime had begun when the timeout passed, and goes on
 *   -ECONNRESET    the runtime ended before it answered */
#ifndef RK_CONTROL_H
#define RK_CONTROL_H

#include "profile.h"

RK_API int rk_control_pause(const char *runtime, const char *actor, int64_t timeout_ns);
RK_API int rk_control_resume(const char *runtime, const char *actor, int64_t timeout_ns);
RK_API int rk_control_move(const char *runtime, const char *actor, rk_backend backend,
                           int64_t timeout_ns);
RK_API int rk_control_move_to(const char *runtime, const char *actor, const char *devices,
                              int64_t timeout_ns);
RK_API int rk_control_profile(const char *runtime, const char *actor, rk_profiler_action action,
                              int64_t timeout_ns);

#endif
