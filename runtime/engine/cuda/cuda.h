/* The CUDA back end. One thread, the driver thread, makes every CUDA call, since any of them may
 * block for ever. Other threads hand it requests and wait with a deadline. */
#ifndef RK_ENGINE_CUDA_CUDA_H
#define RK_ENGINE_CUDA_CUDA_H

#include "base/error.h"
#include "base/thread.h"
#include "device/plan.h"
#include "engine/cuda/driver.h"
#include "engine/kernel.h"

struct rk_cuda_executor {
    struct rk_executor base;
    struct rk_memory memory; /* buckets, and a stage, scratch and board where it needs them */
    char *staging;           /* NULL if it is on chip */
    struct rk_team_board *board;
    struct rk_movers movers[RK_MOVER_KINDS]; /* each launch settles their `count` */
    uint64_t staging_bytes, out_offset, outputs_offset;
    uint32_t workers; /* each has a stage */
    uint32_t stage_on_chip, scratch_on_chip, local_on_chip;
    struct rk_cuda_executor *next;
    struct rk_memory changes, delta; /* for checkpoints: in device memory, and in the host's */

    /* These do not change while the shards differ from the last checkpoint. */
    bool takes_part;
    size_t saved_offset;
    uint32_t first_log_entry;
    bool seen_halted;

    uint32_t burstiness; /* see rk_placement */
    bool takes_bursts;   /* so it does not head a fused chain */

    /* Its place in the plan of the current launch. */
    uint32_t block;
    uint32_t first_mover;                /* the writers follow the fetchers */
    struct rk_cuda_executor *next_fused; /* in its chain */
    bool follows_fused;
    struct rk_placement *planned;
    struct rk_input *planned_inputs;
    struct rk_route *planned_routes;
};

#define RK_EACH_LAUNCHED(executor, cuda)                                  \
    for (struct rk_cuda_executor *executor = (cuda)->executors; executor; \
         executor = executor->next)                                       \
        if (executor->takes_part)

/* What the host knows of one block. */
struct rk_block_record {
    uint32_t shards, inputs, routes, hot, cursor;
    bool helps; /* it works for a team's first block, and shows no life of its own */
    uint64_t beat;
    int64_t silent_ns;
};

struct rk_cuda;

/* Work for the driver thread. It points at nothing of the caller's, who may give up waiting. */
struct rk_driver_request {
    int (*run)(struct rk_cuda *cuda, struct rk_driver_request *request);
    struct rk_memory memory;
    bool shared;
    bool quiet; /* a failure leaves rk_last_error() alone */
    int status;
    char error[RK_TEXT_SIZE];
};

struct rk_cuda {
    struct rk_engine engine;
    const struct rk_engine_setup *setup;

    /* For statistics; they never change once it has started. */
    char pci_address[20], notes[RK_TEXT_SIZE];
    uint32_t registers, static_shared_bytes;
    double threads_of_multiprocessor;

    /* The driver thread's. */
    struct rk_driver cu;
    int device, numa_node;
    void *context, *module, *kernel, *stream;
    bool pinned_before;
    bool uses_host_page_tables; /* so registering pages does not lock them */
    uint32_t threads, most_blocks;
    uint32_t chip_bytes; /* dynamic shared memory, less the one stage that every block has */
    struct rk_memory control, grid, plan, overflow, replay_log;
    uint32_t shared_bytes;
    int64_t exited_at;

    /* The lock guards the rest, and the shards unless the engine is quiesced. The driver thread
     * drops it for each CUDA call, and touches no shard again if the GPU was lost meanwhile. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct rk_cuda_executor *executors;
    struct rk_launch launch;
    uint32_t blocks;
    bool has_buffers;                /* some shard of the plan uses the program's buffers */
    struct rk_block_record *records; /* most_blocks of them */
    int64_t launched_at, unlaunched_ns;

    bool lacks_backup;      /* has been found since the last checkpoint was asked for */
    struct rk_memory saves; /* where the kernel saves each shard */
    char *committed;        /* the same, as of the last checkpoint */
    size_t committed_bytes;
    struct rk_logged_entry *entries_to_replay;
    uint64_t epoch;
    bool saving;           /* the epoch has been asked for, and not committed */
    bool shards_are_saved; /* nothing has happened since the last checkpoint, or none are made */
    int64_t asked_at;
    uint64_t first_live_entry, log_length_when_asked;

    uint32_t quiescers;
    bool owns_shards; /* the driver thread is to look at them, or a kernel has them */
    bool running;     /* a kernel is being launched, or has not been seen to end */
    bool told_to_exit;
    bool stuck; /* a request or a kernel was given up on, so nothing may be freed */
    bool quit, driver_thread_has_quit;
    struct rk_driver_request request; /* pending while `run` is set */
    pthread_t driver_thread, watcher_thread;
    struct rk_waiter driver_waiter, watcher_waiter;
};

static inline bool rk_cuda_fails_over(const struct rk_cuda *cuda)
{
    return cuda->setup->opts.recovery == RK_RECOVERY_FAILOVER;
}

/* The blocks' signs of life follow the control word, in a page of their own. */
enum { RK_BEATS_OFFSET = 4096, RK_CONTROL_BYTES = RK_BEATS_OFFSET + 8 * RK_MOST_BLOCKS };

static inline uint64_t *rk_cuda_beats(const struct rk_memory *control, bool native)
{
    return (uint64_t *)((char *)(native ? control->native : control->host) + RK_BEATS_OFFSET);
}

/* Calls the driver, and gives 0 or a negative errno with the error set. */
#define RK_CU(cuda, function, ...) rk_cuda_status(cuda, #function, (cuda)->cu.function(__VA_ARGS__))

int rk_cuda_status(const struct rk_cuda *cuda, const char *call, int result);

int rk_cuda_open(const struct rk_engine_setup *setup, uint32_t ordinal, struct rk_engine **engine);

/* ---- driver_thread.c ---- */
void *rk_driver_thread_main(void *argument); /* a struct rk_cuda */

/* Runs `request` on the driver thread, between two kernels, and copies the result back. A timeout
 * loses the GPU. */
int rk_driver_thread_call(struct rk_cuda *cuda, struct rk_driver_request *request,
                          struct rk_patience patience);

/* These need the lock. The first cause of a loss stands. */
void rk_cuda_write_control(struct rk_cuda *cuda);
void rk_cuda_ask_to_exit(struct rk_cuda *cuda);
void rk_cuda_lose_gpu(struct rk_cuda *cuda, const char *cause, bool handlers_are_suspect);

/* On the driver thread, which drops the lock meanwhile. What `memory` held may be gone
 * afterwards. */
int rk_cuda_make_room(struct rk_cuda *cuda, struct rk_memory *memory, size_t bytes, bool shared);

/* ---- checkpoints.c, with the lock ---- */

/* Before a launch with the shards as saved: settles which take part. */
int rk_checkpoints_begin(struct rk_cuda *cuda);
void rk_checkpoints_ask(struct rk_cuda *cuda);

/* Commits a checkpoint that is complete, and asks for one that is due. True if it did either. */
bool rk_checkpoints_pass(struct rk_cuda *cuda);

/* Copies some of what the kernel has taken from clients; see ring/backup.h. Returns whether it
 * should be called again soon. */
bool rk_checkpoints_back_up(struct rk_cuda *cuda);
void rk_checkpoints_on_exit(struct rk_cuda *cuda);

/* A launch gives each block a new quota of log entries. So while this is true, a launch may only
 * save, and take no messages. */
bool rk_checkpoints_log_is_crowded(const struct rk_cuda *cuda);
int rk_cuda_roll_back(struct rk_engine *engine);

/* ---- start.c, on the driver thread ---- */
int rk_cuda_start(struct rk_cuda *cuda, struct rk_driver_request *request);
int rk_cuda_stop(struct rk_cuda *cuda, struct rk_driver_request *request);

/* ---- facts.c, on the driver thread ---- */
void rk_cuda_learn_address(struct rk_cuda *cuda);
/* Only while the engine starts. A note says what is not as asked, and what to do about it. */
void rk_cuda_add_note(struct rk_cuda *cuda, const char *note);
void rk_cuda_learn_facts(struct rk_cuda *cuda);

void rk_cuda_describe_kernel(struct rk_engine *engine, bool work_waits, rk_kernel_stats *kernel);

/* ---- handshake.c, on the driver thread ---- */
int rk_handshake(struct rk_cuda *cuda, void *kernel);

/* ---- memory.c ---- */
int rk_cuda_allocate_here(struct rk_cuda *cuda, size_t bytes, bool shared,
                          struct rk_memory *memory);
int rk_cuda_pin_here(struct rk_cuda *cuda, struct rk_memory *memory);
int rk_cuda_free_here(struct rk_cuda *cuda, struct rk_memory *memory);
int rk_cuda_allocate(struct rk_engine *engine, size_t bytes, bool shared, struct rk_memory *memory);
void rk_cuda_deallocate(struct rk_engine *engine, struct rk_memory *memory);
int rk_cuda_pin(struct rk_engine *engine, struct rk_memory *memory);
int rk_cuda_unpin(struct rk_engine *engine, struct rk_memory *memory);
int rk_cuda_upload(struct rk_engine *engine, void *native, const void *host, size_t bytes);
int rk_cuda_download(struct rk_engine *engine, void *host, const void *native, size_t bytes);

/* ---- shards.c ---- */
int rk_cuda_add_executor(struct rk_engine *engine, struct rk_shard *shard);
int rk_cuda_expect_memory(struct rk_engine *engine, struct rk_shard *readied,
                          const struct rk_table *table);
void rk_cuda_remove_executor(struct rk_engine *engine, struct rk_executor *removed);

/* Blocks that the shard shares with no other; 0 if it can share one. */
uint32_t rk_cuda_own_blocks(const struct rk_shard *shard);

/* ---- stages.c ---- */

bool rk_shard_wants_movers(const struct rk_shard *shard);

/* Sizes the shard's batches and stages, for `room` on chip beside one stage. Returns the device
 * memory that its staging needs. */
size_t rk_cuda_lay_out_stages(struct rk_cuda_executor *executor, size_t room, bool is_wide);

/* ---- team_size.c ---- */

/* The on-chip memory that each of `blocks` blocks needs for rk_local(). */
size_t rk_cuda_local_bytes(const struct rk_traits *traits, uint32_t blocks);

/* The fewest blocks that hold the type's local memory, or the most that it allows if none do. */
uint32_t rk_cuda_fewest_blocks(const struct rk_cuda *cuda, const struct rk_traits *traits);

/* Whether the shard has a board, and its stage and scratch in device memory. A team of several
 * blocks does, and so does a wide type on one block whose scratch is too large for the chip. */
bool rk_cuda_is_wide(const struct rk_cuda *cuda, const struct rk_shard *shard);

/* ---- placement.c, on the driver thread, with the lock ---- */

/* Gives each shard its block, and fuses chains. Returns the number of blocks. */
uint32_t rk_place_shards(struct rk_cuda *cuda);
bool rk_shard_has_input_on(const struct rk_shard *shard, enum rk_medium medium);

/* Whether all its outputs go into one ring, and can go there inline. */
bool rk_shard_can_reply_directly(const struct rk_shard *shard);

/* What an idle block waits between two polls, if this many poll the host. */
uint32_t rk_poll_pause_ns(uint32_t host_pollers);

/* ---- plan.c, on the driver thread, with the lock ---- */
int rk_plan_write(struct rk_cuda *cuda);
void rk_plan_read_back(struct rk_cuda *cuda);

/* ---- watcher_thread.c ---- */
void *rk_watcher_thread_main(void *argument); /* a struct rk_cuda */

/* With the lock: wakes those whom the kernel has served. True if some still sleep. */
bool rk_watcher_pass(struct rk_cuda *cuda);

#endif
