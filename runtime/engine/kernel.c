#include "engine/kernel.h"

#include <stdio.h>

void rk_kernel_describe_silence(char cause[RK_TEXT_SIZE], bool has_started, int64_t silent_ns)
{
    snprintf(cause, RK_TEXT_SIZE,
             has_started
                 ? "the kernel has been silent for %lld ms; if a handler takes that long, "
                   "raise rk_runtime_opts.silence_ns"
                 : "the kernel could not be launched for %lld ms; see whether other work holds the "
                   "GPU, for example with nvidia-smi",
             (long long)(silent_ns / RK_MS));
}

void rk_kernel_mark_lost(struct rk_engine *engine, bool handlers_are_suspect)
{
    engine->handlers_are_suspect = handlers_are_suspect;
    engine->lost_at = rk_now_ns();
    rk_store_release(&engine->lost, true); /* pairs with rk_engine_loss() */
}

void rk_kernel_describe_run(const struct rk_engine *engine, bool is_running, bool work_waits,
                            int64_t launched_at, const int64_t *exited_at, rk_kernel_stats *kernel)
{
    const int64_t end = !is_running ? *exited_at : engine->lost ? engine->lost_at : rk_now_ns();
    kernel->elapsed_ns = RK_MAX(end - launched_at, 0);
    kernel->status = engine->lost                      ? RK_KERNEL_FAILED
                     : is_running                      ? RK_KERNEL_RUNNING
                     : work_waits || !kernel->launches ? RK_KERNEL_PENDING
                                                       : RK_KERNEL_COMPLETED;
}
