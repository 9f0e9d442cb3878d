/* What holds for the kernel of any kind of device. */
#ifndef RK_ENGINE_KERNEL_H
#define RK_ENGINE_KERNEL_H

#include "engine/engine.h"

/* Waiting for the device to start the kernel is not silence, and has a longer limit. That still
 * ends before the deadline of a call that waits for it, which so meets a failover and no timeout.
 */
static inline int64_t rk_kernel_silence_limit_ns(const rk_runtime_opts *opts, bool has_started)
{
    return has_started ? opts->silence_ns : RK_MAX(opts->silence_ns, opts->deadline_ns / 2);
}

void rk_kernel_describe_silence(char cause[RK_TEXT_SIZE], bool has_started, int64_t silent_ns);

/* With the engine's lock, once `loss` and `may_wake` are set. The caller wakes the supervisor. */
void rk_kernel_mark_lost(struct rk_engine *engine, bool handlers_are_suspect);

/* With the engine's lock: sets the status and the elapsed time. `launches` is set already. While
 * the kernel runs, `exited_at` is not read. */
void rk_kernel_describe_run(const struct rk_engine *engine, bool is_running, bool work_waits,
                            int64_t launched_at, const int64_t *exited_at, rk_kernel_stats *kernel);

#endif
