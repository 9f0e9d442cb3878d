/* What must happen wherever the GPU cannot start. */
#ifndef TESTS_MACHINE_FALLBACK_H
#define TESTS_MACHINE_FALLBACK_H

#include <stdio.h>

#include "support/numbers.h"

static inline void keep_sentence(void *kept, rk_log_level level, const char *sentence)
{
    (void)level;
    snprintf(kept, (size_t)2 * RK_TEXT_SIZE, "%s", sentence);
}

/* `cuda` fails, and `auto` runs on SIMD workers. Both give a reason that holds `words`. */
static inline void check_fallback(const rk_module *module, uint32_t device, const char *words)
{
    char logged[2 * RK_TEXT_SIZE] = "";
    rk_runtime_opts opts = {
        .size = sizeof opts, .device = device, .log = keep_sentence, .log_context = logged
    };
    rk_actor_opts on_gpu = { .size = sizeof on_gpu, .backend = RK_BACKEND_CUDA };
    rk_runtime *runtime;
    rk_actor *actor;
    setenv("RK_BACKEND", "cuda", 1);
    MUST_FAIL(rk_open(module, &opts, &runtime), -ENODEV, words);

    setenv("RK_BACKEND", "auto", 1);
    struct rig rig = open_rig(module, "recount", &(struct rig_opts){ .runtime = opts });
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    cr_assert(strstr(stats.fallback, words), "the reason is '%s'", stats.fallback);
    cr_assert(strstr(logged, words), "the log has '%s'", logged);
    MUST_EQUAL(stats.backend, RK_BACKEND_SIMD);
    MUST_EQUAL(stats.state, RK_RUNNING);
    cr_assert_str_empty(stats.device);
    MUST_FAIL(rk_spawn(rig.runtime, "echo", &on_gpu, &actor), -ENODEV, words);
    MUST(rk_gpu_suspend(rig.runtime, 0));
    echo_numbers(&rig, 0, 5);
    MUST(rk_gpu_resume(rig.runtime));
    MUST_EQUAL(finish_rig(&rig).backend, RK_BACKEND_SIMD);
}

#endif
