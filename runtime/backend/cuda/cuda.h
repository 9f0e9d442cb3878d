/* The CUDA back end. One thread, the pilot, makes every CUDA call, since any of them may block for
 * ever. Other threads hand it errands and wait with a deadline. */
#ifndef RK_BACKEND_CUDA_CUDA_H
#define RK_BACKEND_CUDA_CUDA_H

#include "backend/backend.h"
#include "backend/cuda/driver.h"
#include "base/error.h"
#include "base/thread.h"
#include "device/plan.h"

struct rk_cuda_node {
    struct rk_node node;
    struct rk_memory memory; /* buckets, and a stage, scratch and board where it needs them */
    char *staging;           /* NULL if it is on chip */
    struct rk_team_board *board;
    struct rk_movers movers[RK_MOVER_KINDS]; /* each launch settles their `count` */
    uint64_t staging_bytes, out_offset, outputs_offset;
    uint32_t workers; /* each has a stage */
    uint32_t stage_on_chip, scratch_on_chip, local_on_chip;
    struct rk_cuda_node *next;
    struct rk_memory changes, delta; /* for checkpoints: in device memory, and in the host's */

    /* These stand for as long as the nodes are not as saved. */
    bool takes_part;
    size_t saved_offset;
    uint32_t first_choice;
    bool seen_halted;

    uint32_t burstiness; /* see rk_gpu_shard */
    bool takes_bursts;   /* so it does not head a fused chain */

    /* Its place in the plan of the current launch. */
    uint32_t block;
    uint32_t first_mover;            /* the writers follow the fetchers */
    struct rk_cuda_node *next_fused; /* in its chain */
    bool follows_fused;
    struct rk_gpu_shard *planned;
    struct rk_input *planned_inputs;
    struct rk_route *planned_routes;
};

#define RK_EACH_IN_FLIGHT(node, cuda)                                        \
    for (struct rk_cuda_node *node = (cuda)->nodes; node; node = node->next) \
        if (node->takes_part)

/* What the host knows of one block. */
struct rk_block_record {
    uint32_t shards, inputs, routes, hot, cursor;
    bool helps; /* it works for a team's first block, and shows no life of its own */
    uint64_t beat;
    int64_t silent_ns;
};

struct rk_cuda;

/* Work for the pilot. It points at nothing of the caller's, who may give up waiting. */
struct rk_errand {
    int (*run)(struct rk_cuda *cuda, struct rk_errand *errand);
    struct rk_memory memory;
    bool shared;
    bool quiet; /* a failure leaves rk_last_error() alone */
    int status;
    char error[RK_TEXT_SIZE];
};

struct rk_cuda {
    struct rk_engine engine;
    const struct rk_engine_setup *setup;
    struct rk_gpu_facts facts;
    struct rk_cuda *next; /* among this process's */

    /* For statistics; they never change once it has started. */
    char pci_address[20];
    uint32_t registers, static_shared_bytes;
    double threads_of_multiprocessor;

    /* The pilot's. */
    struct rk_driver cu;
    int device, numa_node;
    void *context, *module, *kernel, *stream;
    bool registers_pages; /* or else the driver allocates them */
    bool pinned_before;
    uint32_t threads, most_blocks;
    uint32_t chip_bytes; /* dynamic shared memory, less the one stage that every block has */
    struct rk_memory control, grid, plan, overflow, choice_log;
    uint32_t shared_bytes;
    int64_t landed_at;

    /* The lock guards the rest, and the nodes unless the engine is held. The pilot drops it for
     * each CUDA call, and touches no node again if the GPU was lost meanwhile. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct rk_cuda_node *nodes;
    struct rk_launch launch;
    uint32_t blocks;
    bool has_buffers;                /* some shard of the plan uses the program's */
    struct rk_block_record *records; /* most_blocks of them */
    int64_t took_off_at, unlaunched_ns;

    struct rk_memory saves; /* where the kernel saves each shard */
    char *committed;        /* the same, as of the last checkpoint */
    size_t committed_bytes;
    struct rk_logged_choice *scripts;
    uint64_t epoch;
    bool saving;          /* the epoch has been asked for, and not committed */
    bool nodes_are_saved; /* nothing has happened since the last checkpoint, or none are made */
    int64_t asked_at;
    uint64_t first_live_choice, choices_when_asked;

    uint32_t holds;
    bool owns_nodes; /* the pilot is to look at them, or a kernel has them */
    bool flying;     /* a kernel is being launched, or has not been seen to end */
    bool told_to_leave;
    bool stuck; /* an errand or a kernel was given up on, so nothing may be freed */
    bool quit, pilot_has_quit;
    struct rk_errand errand; /* pending while `run` is set */
    pthread_t pilot_thread, relay_thread;
    struct rk_waiter pilot, relay;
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

/* ---- pilot.c ---- */
void *rk_pilot_main(void *argument); /* a struct rk_cuda */

/* Runs `errand` on the pilot and copies the result back. A timeout loses the GPU. */
int rk_pilot_run(struct rk_cuda *cuda, struct rk_errand *errand, int64_t deadline);

/* These need the lock. The first cause of a loss stands. */
void rk_pilot_write_control(struct rk_cuda *cuda);
void rk_pilot_ask_to_leave(struct rk_cuda *cuda);
void rk_pilot_lose_gpu(struct rk_cuda *cuda, const char *cause, bool handlers_are_suspect);

/* On the pilot, which drops the lock meanwhile. What `memory` held may be gone afterwards. */
int rk_pilot_make_room(struct rk_cuda *cuda, struct rk_memory *memory, size_t bytes, bool shared);

/* ---- checkpoints.c, with the lock ---- */

/* Before a launch with the nodes as saved: settles which take part. */
int rk_checkpoints_begin(struct rk_cuda *cuda);
void rk_checkpoints_ask(struct rk_cuda *cuda);

/* Commits a checkpoint that is complete, and asks for one that is due. True if it did either. */
bool rk_checkpoints_pass(struct rk_cuda *cuda);
void rk_checkpoints_land(struct rk_cuda *cuda);

/* A launch gives each block a new quota, so none that takes messages may follow while this holds.
 */
bool rk_checkpoints_log_is_crowded(const struct rk_cuda *cuda);
int rk_cuda_roll_back(struct rk_engine *engine);

/* ---- start.c, on the pilot ---- */
int rk_cuda_start(struct rk_cuda *cuda, struct rk_errand *errand);
int rk_cuda_stop(struct rk_cuda *cuda, struct rk_errand *errand);

/* ---- facts.c, on the pilot ---- */
void rk_cuda_learn_address(struct rk_cuda *cuda);
void rk_cuda_learn_facts(struct rk_cuda *cuda);

/* ---- handshake.c, on the pilot ---- */
int rk_handshake(struct rk_cuda *cuda, void *kernel);

/* ---- memory.c ---- */
int rk_cuda_allocate_here(struct rk_cuda *cuda, size_t bytes, bool shared,
                          struct rk_memory *memory);
int rk_cuda_free_here(struct rk_cuda *cuda, struct rk_memory *memory);
int rk_cuda_allocate(struct rk_engine *engine, size_t bytes, bool shared, struct rk_memory *memory);
void rk_cuda_deallocate(struct rk_engine *engine, struct rk_memory *memory);
int rk_cuda_upload(struct rk_engine *engine, void *native, const void *host, size_t bytes);
int rk_cuda_download(struct rk_engine *engine, void *host, const void *native, size_t bytes);

/* ---- nodes.c ---- */
int rk_cuda_add_node(struct rk_engine *engine, const struct rk_node_spec *spec,
                     struct rk_node **added);
int rk_cuda_protect_node(struct rk_engine *engine, struct rk_node *protected_node);
void rk_cuda_remove_node(struct rk_engine *engine, struct rk_node *removed);

/* Blocks that the node shares with no other; 0 if it can share one. */
uint32_t rk_cuda_own_blocks(const struct rk_node *node);

/* ---- stages.c ---- */

bool rk_node_wants_movers(const struct rk_node *node);

/* Sizes the node's batches and stages, for `room` on chip beside one stage. Returns the device
 * memory that its staging needs. */
size_t rk_cuda_lay_out_stages(struct rk_cuda_node *node, size_t room, bool is_wide);

/* ---- team_size.c ---- */

/* The on-chip memory that each of `blocks` blocks needs for rk_local(). */
size_t rk_cuda_local_bytes(const struct rk_traits *traits, uint32_t blocks);

/* The fewest blocks that hold the type's local memory, or the most that it allows if none do. */
uint32_t rk_cuda_fewest_blocks(const struct rk_cuda *cuda, const struct rk_traits *traits);

/* Whether the shard has a board, and its stage and scratch in device memory. A team of several
 * blocks does, and so does a wide type on one block whose scratch is too large for the chip. */
bool rk_cuda_is_wide(const struct rk_cuda *cuda, const struct rk_node *node);

/* ---- placement.c, on the pilot, with the lock ---- */

/* Gives each node its block, and fuses chains. Returns the number of blocks. */
uint32_t rk_place_nodes(struct rk_cuda *cuda);
bool rk_node_has_input_on(const struct rk_node *node, enum rk_medium medium);

/* Whether all its outputs go into one ring, and can go there inline. */
bool rk_node_can_reply_directly(const struct rk_node *node);

/* What an idle block waits between two polls, if this many poll the host. */
uint32_t rk_poll_pause_ns(uint32_t host_pollers);

/* ---- plan.c, on the pilot, with the lock ---- */
int rk_plan_write(struct rk_cuda *cuda);
void rk_plan_read_back(struct rk_cuda *cuda);

/* ---- relay.c ---- */
void *rk_relay_main(void *argument); /* a struct rk_cuda */

/* With the lock held: wakes those whom the kernel has served. True if some still sleep. */
bool rk_relay_pass(struct rk_cuda *cuda);

/* ---- neighbours.c ---- */

/* Refuses a GPU that another runtime of this process cannot share. */
int rk_neighbours_join(struct rk_cuda *cuda);
void rk_neighbours_leave(struct rk_cuda *cuda);

/* Sees that kernels leave if the process exits without rk_close(). */
int rk_neighbours_watch_exit(void);

#endif
