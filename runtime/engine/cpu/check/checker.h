/* Runs handlers so that their mistakes show, for RK_CHECK and rk_test_handler(). docs/debugging.md
 * lists what it finds. */
#ifndef RK_ENGINE_CPU_CHECK_CHECKER_H
#define RK_ENGINE_CPU_CHECK_CHECKER_H

#include "device/module.h"

/* All that one call of a handler is given. The key's timer, if it has one, lies before `state`. */
struct rk_invocation {
    uint32_t event;
    const void *params;
    void *state;
    const void *in;
    struct rk_call *call;
};

/* One for each shard. It has the shard's rk_scratch() and rk_local(). */
struct rk_checker;

int rk_checker_open(const struct rk_type *type, rk_one_call_fn *run_one,
                    struct rk_checker **opened);
void rk_checker_close(struct rk_checker *checker); /* accepts NULL */

/* Has the effect of calling the handler once, and returns its result. From the call that has a
 * finding on, it has no effect and returns -EFAULT. Without `out`, the outputs are discarded. */
int32_t rk_checker_call(struct rk_checker *checker, const struct rk_invocation *invocation,
                        void *out);

/* A sentence that names the handler, the key and the mistake; or NULL. */
const char *rk_checker_finding(const struct rk_checker *checker);

#endif
