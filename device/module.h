/* What RK_MODULE defines, and how a SIMD worker calls into it. */
#ifndef RK_DEVICE_MODULE_H
#define RK_DEVICE_MODULE_H

#include "clock.h"

/* The baseline is SSE2 or NEON. Off x86-64 it fills all three places. */
enum rk_isa { RK_ISA_BASELINE, RK_ISA_AVX2, RK_ISA_AVX512, RK_ISA_COUNT };

enum { RK_SIMD_BATCH = 128 };

/* Messages that lie side by side in one ring. Message i's outputs start at i * max_outputs. */
struct rk_batch {
    struct rk_shard_view *shard;
    uint32_t port, count;
    void *in;
    const rk_envelope *inputs;
    uint64_t *times;
    int64_t late_before;
    const uint32_t *rows; /* from rk_table_guess(), or NULL */
    void *out;
    rk_envelope *outputs;
    int32_t *results;
    uint64_t *reduce_ns; /* a team's handlers add to it */
};

struct rk_batch_result {
    uint32_t count; /* it stops at a new key that the table has no room for */
    bool is_plain;  /* each gave one whole output with its own key; `outputs` is then unwritten */
};

typedef struct rk_batch_result rk_batch_fn(const struct rk_batch *batch);

typedef int rk_hook_fn(uint32_t event, const void *params, void *state, void *out,
                       struct rk_call *call);

/* Any one call, for RK_CHECK and rk_test_handler(). It does not zero `out`. */
typedef int rk_one_call_fn(uint32_t event, const void *params, void *state, const void *in,
                           void *out, struct rk_call *call);

struct rk_module_entry {
    struct rk_type (*describe)(void);
    rk_batch_fn *run_batch[RK_ISA_COUNT];
    rk_hook_fn *run_hook[RK_ISA_COUNT];
    rk_one_call_fn *run_one;
};

struct rk_module {
    uint32_t wire_version; /* first in every version */
    uint32_t type_count;
    const char *name;
    const struct rk_module_entry *entries;
    const unsigned char *fatbin; /* NULL if it was built without nvcc */
    const char *opencl_source;   /* NULL if it was built without; see opencl/kernel.h */
};

#endif
