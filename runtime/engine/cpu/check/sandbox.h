/* Runs a handler on guarded copies of its memory. What it was given stays as it was, so the same
 * call can run again. */
#ifndef RK_ENGINE_CPU_CHECK_SANDBOX_H
#define RK_ENGINE_CPU_CHECK_SANDBOX_H

#include "engine/cpu/check/checker.h"
#include "engine/cpu/check/guarded.h"

/* The areas up to RK_AREA_IN are those that a handler may write. Each input port has one. */
enum rk_area {
    RK_AREA_STATE,
    RK_AREA_OUT,
    RK_AREA_SCRATCH,
    RK_AREA_LOCAL,
    RK_AREA_IN,
    RK_AREA_COUNT = RK_AREA_IN + RK_MAX_PORTS
};

struct rk_sandbox {
    const struct rk_type *type;
    rk_one_call_fn *run_one;
    struct rk_guarded areas[RK_AREA_COUNT];
    /* Of the last run: */
    struct rk_call call;
    rk_envelope *outputs;
    int32_t result;
    char mistake[224]; /* as in "wrote to `in`", or "" */
};

/* Close it also after an error. */
int rk_sandbox_open(struct rk_sandbox *sandbox, const struct rk_type *type,
                    rk_one_call_fn *run_one);
void rk_sandbox_close(struct rk_sandbox *sandbox);

/* False if the handler has written where it must not. */
bool rk_sandbox_run(struct rk_sandbox *sandbox, const struct rk_invocation *invocation);

/* The same, for a run whose results are compared with another's. Bytes that a handler must not
 * depend on hold a pattern: the guards, scratch, and what a type has promised not to need zeroed.
 * The areas that have a bit in `repainted` get another pattern. */
bool rk_sandbox_rerun(struct rk_sandbox *sandbox, const struct rk_invocation *invocation,
                      uint32_t repainted);

/* A checksum of the last run's result, state and outputs, and of whether it forgot its key. */
uint32_t rk_sandbox_digest(const struct rk_sandbox *sandbox,
                           const struct rk_invocation *invocation);

/* Gives the last run its effect. */
void rk_sandbox_commit(const struct rk_sandbox *sandbox, const struct rk_invocation *invocation,
                       void *out);

#endif
