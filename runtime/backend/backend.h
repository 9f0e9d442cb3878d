/* What the graph needs from whatever runs shards. */
#ifndef RK_BACKEND_BACKEND_H
#define RK_BACKEND_BACKEND_H

#include <rk/runtime.h>
#include <rk/stats.h>

#include "base/machine.h"
#include "device/module.h"
#include "ring/choices.h"
#include "ring/ring.h"

/* The host's copy of a GPU shard's memory: params first, and the table last. With failover it is
 * whole, and as of the last checkpoint; or else it ends before the table. Uploads go to both. */
struct rk_image {
    char *host, *native;
    size_t bytes;
    struct rk_table table; /* only its layout counts */
};

void rk_image_apply(const struct rk_image *image, const struct rk_shard *before,
                    const struct rk_shard *saved, struct rk_delta delta);

/* What a shard chose after its last checkpoint, in order. Steps count from there. */
struct rk_script {
    const struct rk_logged_choice {
        uint32_t step, choice;
        uint32_t number; /* of two for one step the later counts: the first came to nothing */
    } * next, *end;
};

/* One shard of one actor. It belongs to its engine, except while that is held. */
struct rk_node {
    struct rk_shard shard;
    struct rk_input *inputs;
    struct rk_route *routes;
    const struct rk_type *type;
    const char *name; /* the actor's */
    uint32_t blocks;  /* of its team */
    bool paused;
    struct rk_waiter *waiter;          /* whom its rings wake */
    size_t engine_bytes, pinned_bytes; /* that the engine took for it: its own, and the host's */
    const struct rk_report *report;    /* as the host addresses it */
    uint64_t *buckets;                 /* the engine's own copy of those and the tiles, or NULL */
    struct rk_image image;
    struct rk_script script;
};

struct rk_node_spec {
    uint32_t type;
    uint32_t blocks; /* 0: the engine chooses */
    const char *name;
};

struct rk_engine;

/* All but hold, release and close need the engine held. */
struct rk_engine_ops {
    /* Returns once no handler runs; none starts until the matching release, which is owed even
     * after -ETIMEDOUT. An engine starts held. A GPU that fails over is then either lost, or has a
     * checkpoint of its nodes as they stand. */
    int (*hold)(struct rk_engine *engine, int64_t deadline);
    void (*release)(struct rk_engine *engine);

    /* Zeroed memory for handlers; if `shared`, the host can address it too. */
    int (*allocate)(struct rk_engine *engine, size_t bytes, bool shared, struct rk_memory *memory);
    void (*deallocate)(struct rk_engine *engine, struct rk_memory *memory);
    int (*upload)(struct rk_engine *engine, void *native, const void *host, size_t bytes);
    int (*download)(struct rk_engine *engine, void *host, const void *native, size_t bytes);

    /* Makes a node and takes it on. The caller fills in the rest of its shard. */
    int (*add_node)(struct rk_engine *engine, const struct rk_node_spec *spec,
                    struct rk_node **node);
    void (*remove_node)(struct rk_engine *engine, struct rk_node *node);

    /* The GPU's only. The first readies a node, whose table has its size, for checkpoints. The
     * second is for a lost GPU: it puts each node back to the last one, and gives it its script. */
    int (*protect_node)(struct rk_engine *engine, struct rk_node *node);
    int (*roll_back)(struct rk_engine *engine);

    /* Frees a held engine without nodes. */
    int (*close)(struct rk_engine *engine, int64_t deadline);
};

/* A back end at work. Each has this as its first member. */
struct rk_engine {
    const struct rk_engine_ops *ops;
    rk_backend backend;
    struct rk_waiter *relay; /* wakes sleepers on behalf of handlers that cannot; or NULL */
    uint64_t launches, checkpoints, bytes_saved;
    struct rk_choice_log choices;
    bool lost;                 /* released after the rest are written */
    bool exiting;              /* the process is, so handlers' own memory may be gone */
    bool handlers_are_suspect; /* one may have caused it */
    int64_t lost_at;
    char loss[RK_TEXT_SIZE];
};

/* It outlives the engine. Every default in `opts` is filled in. */
struct rk_engine_setup {
    const rk_module *module;
    const struct rk_type *types;
    rk_runtime_opts opts;
    struct rk_machine machine;
    struct rk_waiter *supervisor; /* to wake when a shard halts, and when the GPU is lost */
};

int rk_simd_open(const struct rk_engine_setup *setup, struct rk_engine **engine, const char **isa);

/* For a held node: runs hooks that are due, or else up to `most` messages of that input, as if the
 * time were `now`. False if it could not move. */
bool rk_simd_step_by_hand(struct rk_node *node, uint32_t input, uint32_t most, int64_t now);

/* For a held node whose shard has gone elsewhere. It stays, idle, until the engine closes. */
void rk_simd_retire(struct rk_node *node);

struct rk_gpu_facts {
    char name[RK_NAME_SIZE];
    rk_residency residency;                 /* as in force */
    const char *note;                       /* what is not as asked, or NULL */
    uint32_t multiprocessors;               /* that the kernel may use */
    double flops_of_each, memory_bandwidth; /* at best; NAN if unknown */
};

/* After -ETIMEDOUT a thread is stuck in the driver, and `setup` must never be freed. */
int rk_cuda_open(const struct rk_engine_setup *setup, struct rk_engine **engine,
                 struct rk_gpu_facts *facts);

/* Neither calls the driver, nor needs the engine held. The second leaves out the progress. */
const struct rk_gpu_facts *rk_cuda_facts(const struct rk_engine *engine);
void rk_cuda_describe_kernel(struct rk_engine *engine, bool work_waits, rk_kernel_stats *kernel);

/* A shard that is about to run: what every engine sets up alike. */
void rk_node_init(struct rk_node *node, const struct rk_type *types,
                  const struct rk_node_spec *spec);

/* How many messages fit a batch whose staged outputs may take `bytes`; at least 1. */
uint32_t rk_node_batch_for(const struct rk_node *node, size_t bytes, uint32_t most);

static inline bool rk_node_is_active(const struct rk_node *node)
{
    return node->shard.input_count && !node->paused && !node->shard.ended;
}

/* Counts the record at `input`'s position plus `index` as a dead letter, on the host. */
void rk_node_post_letter(struct rk_node *node, const struct rk_input *input, uint32_t index,
                         int32_t error);
void rk_node_post_poison(struct rk_node *node, const struct rk_letter *poison);

/* Arms the bells that tell of more input and, if it is `blocked` by a reader, of more room. */
bool rk_node_arm(struct rk_node *node, bool blocked);
void rk_node_disarm(struct rk_node *node);

#endif
