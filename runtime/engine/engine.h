/* An engine runs shards on one device, or on the host's CPUs. This is all that the rest of the
 * runtime knows of any kind of engine. */
#ifndef RK_ENGINE_ENGINE_H
#define RK_ENGINE_ENGINE_H

#include <rk/runtime.h>
#include <rk/stats.h>

#include "base/machine.h"
#include "base/patience.h"
#include "engine/replay_log.h"
#include "engine/shard.h"

/* Where an engine's handlers have their memory. Each engine of RK_DOMAIN_DEVICE has memory of its
 * own. A ring's medium follows from the engines of its ends. */
enum rk_domain { RK_DOMAIN_HOST, RK_DOMAIN_DEVICE };

/* Any thread may call quiesce, resume, describe_kernel, lose_to_exit, reaches and key_in_hand. The
 * rest need the engine quiesced. */
struct rk_engine_ops {
    /* Returns once no handler runs. None starts until the matching resume, which is owed even after
     * an error. An engine starts quiesced. One that makes checkpoints is then either lost, or has a
     * checkpoint of its shards as they stand. */
    int (*quiesce)(struct rk_engine *engine, struct rk_patience patience);
    void (*resume)(struct rk_engine *engine);

    /* Zeroed memory for handlers. If it is `shared`, the host can address it too. */
    int (*allocate)(struct rk_engine *engine, size_t bytes, bool shared, struct rk_memory *memory);
    void (*deallocate)(struct rk_engine *engine, struct rk_memory *memory);
    int (*upload)(struct rk_engine *engine, void *native, const void *host, size_t bytes);
    int (*download)(struct rk_engine *engine, void *host, const void *native, size_t bytes);

    /* Sets shard->executor, unless that is one which this engine has retired, and fills in the
     * engine's part of the view. If shard->blocks is 0 it chooses the number. */
    int (*add_executor)(struct rk_engine *engine, struct rk_shard *shard);
    void (*remove_executor)(struct rk_engine *engine, struct rk_executor *executor);
    /* Readies a shard for new memory, with a table of these sizes. A failure changes nothing. */
    int (*expect_memory)(struct rk_engine *engine, struct rk_shard *shard,
                         const struct rk_table *table);

    /* Frees a quiesced engine that has no executors. */
    int (*close)(struct rk_engine *engine, struct rk_patience patience);

    /* ---- Capabilities. An engine that lacks one has NULL. ---- */

    /* Lets a device address the host's memory, and sets its `native`. Only if `pins_host_memory`.
     * The other devices can then address it too. After an error of the second, the memory is no
     * longer the caller's to unmap. */
    int (*pin)(struct rk_engine *engine, struct rk_memory *memory);
    int (*unpin)(struct rk_engine *engine, struct rk_memory *memory);

    /* For a shard that moves away. A sender may be about to wake its executor, which therefore
     * stays, idle, until it is removed or used again. */
    void (*retire_executor)(struct rk_engine *engine, struct rk_executor *executor);

    /* On the calling thread, runs the shard's hooks that are due, or else up to `most` messages of
     * one input as if the time were `now`. False if nothing could run. */
    bool (*step)(struct rk_shard *shard, uint32_t input, uint32_t most, int64_t now);

    /* For a lost engine: puts each shard back to the last checkpoint, and gives its executor the
     * log entries since then. */
    int (*roll_back)(struct rk_engine *engine);

    /* The process exits without rk_close(): sets `exiting`, and loses the engine for that cause. */
    void (*lose_to_exit)(struct rk_engine *engine, const char *cause);

    /* For an accelerator whose handlers use the `host` address of a buffer: whether they can reach
     * this one, and memory that they can. The last gives -ENOENT for memory that is not its own. */
    bool (*reaches)(struct rk_engine *engine, const void *host);
    int (*allocate_buffer)(struct rk_engine *engine, size_t bytes, void **host);
    int (*free_buffer)(struct rk_engine *engine, void *host);

    /* Fills in all but the counts of messages. */
    void (*describe_kernel)(struct rk_engine *engine, bool work_waits, rk_kernel_stats *kernel);

    /* With the graph's lock, for a shard that has not moved for a while. False if none of its
     * handlers is running, or that handler has no key. */
    bool (*key_in_hand)(const struct rk_shard *shard, uint64_t *key);
};

/* What statistics show of an engine. It does not change once the engine is open. */
struct rk_engine_facts {
    const char *title;         /* for sentences: "the GPU" */
    char device[RK_NAME_SIZE]; /* the device's name, or "" */
    const char *isa;           /* of an engine on the host */
    rk_residency residency;    /* of an engine on a device, as in force */
    const char *note;          /* what is not as asked, or NULL */
    uint32_t units;            /* threads or multiprocessors that run shards side by side */
    double flops_of_each, memory_bandwidth; /* at best; NAN if unknown */
};

/* Each kind of engine has this as its first member. */
struct rk_engine {
    const struct rk_engine_ops *ops;
    rk_backend backend;
    enum rk_domain domain;
    uint32_t ordinal; /* among the devices of its kind */
    /* These three are set once it has opened. */
    uint32_t index; /* among the runtime's engines */
    char name[RK_DEVICE_NAME_SIZE];
    bool is_default; /* it is the device that opened with the runtime */
    struct rk_engine_facts facts;
    bool pins_host_memory; /* or else a device addresses only what it has allocated */

    /* Handlers on a device cannot wake a thread, so this one does it for them. NULL on the host. */
    struct rk_waiter *watcher;
    struct {
        const rk_runtime_opts *opts;
        struct rk_engine *next;
    } in_process; /* see process.h */
    uint64_t launches, checkpoints, bytes_saved;
    struct rk_replay_log replay_log;

    bool lost;                 /* stored with release, after the next five */
    bool exiting;              /* the process is exiting, so handlers' own memory may be gone */
    bool may_wake;             /* its kernel was not seen to end */
    bool handlers_are_suspect; /* a handler may have caused the loss */
    int64_t lost_at;
    char loss[RK_TEXT_SIZE];
    bool taken_over; /* under the graph's lock: its shards have gone elsewhere, or have failed */
    bool has_stranded_memory; /* likewise: it has given some, which has to outlast its close */
};

/* It outlives the engines. Every default in `opts` is filled in. */
struct rk_engine_setup {
    const rk_module *module;
    const struct rk_type *types;
    rk_runtime_opts opts;
    bool checks_handlers; /* RK_CHECK */
    struct rk_machine machine;
    struct rk_waiter *supervisor; /* to wake when a shard halts, and when an engine is lost */
};

/* Whether its kernel reads the rings, and has memory of its own. False for NULL, which stands for a
 * sender or a receiver. */
static inline bool rk_engine_is_device(const struct rk_engine *engine)
{
    return engine && engine->domain == RK_DOMAIN_DEVICE;
}

/* Whether it is any but the SIMD workers, wherever its memory lies. */
static inline bool rk_engine_is_accelerator(const struct rk_engine *engine)
{
    return engine->backend != RK_BACKEND_SIMD;
}

static inline void *rk_engine_address(const struct rk_engine *engine,
                                      const struct rk_memory *memory)
{
    return rk_engine_is_device(engine) ? memory->native : memory->host;
}

/* Why the engine is lost, or NULL. It needs no lock. */
static inline const char *rk_engine_loss(const struct rk_engine *engine)
{
    return rk_load_acquire(&engine->lost) ? engine->loss
                                          : NULL; /* the engine stores it with release */
}

/* Lets the engine's handlers address host memory, unless they can already. Accepts a zeroed one,
 * and NULL for the engine. */
int rk_memory_expose(struct rk_memory *memory, struct rk_engine *engine);

/* Undoes that. False if the memory must not be unmapped. */
bool rk_memory_unpin(struct rk_memory *memory);

/* Gives memory back to its owner. Accepts a zeroed one. */
void rk_memory_free(struct rk_memory *memory);

#endif
