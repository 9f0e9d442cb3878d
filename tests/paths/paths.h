/* What the suites of the kernel's paths share. */
#ifndef TESTS_PATHS_PATHS_H
#define TESTS_PATHS_PATHS_H

#include "pipelines/kit.h"

#include "messages.h"

extern const rk_module path_actors;

/* The end of a lease and a checkpoint may each send some messages down the general path, and the
 * clock decides when those come. Without them every message has to be fast. Failover stays on. */
#define UNDISTURBED (&(rk_runtime_opts){ .residency = RK_RESIDENT, .checkpoint_ns = RK_FOREVER })

static inline void require_gpu(void)
{
    if (!is_on_gpu())
        cr_skip_test("this needs RK_BACKEND=cuda");
}

/* Of the latest launch. */
static inline uint32_t blocks_of(rk_runtime *runtime)
{
    rk_kernel_stats kernel = { .size = sizeof kernel };
    MUST(rk_get_kernel_stats(runtime, &kernel));
    return kernel.blocks;
}

static inline void expect_all_fast(rk_actor *actor, uint64_t messages)
{
    expect_counts(actor, messages, 0, 0);
    MUST_EQUAL(actor_stats(actor).messages_fast, messages);
}

#endif
