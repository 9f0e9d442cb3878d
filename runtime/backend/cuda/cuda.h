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
    uint64_t *buckets;
    char *stage;
    struct rk_team_board *board;
    uint64_t out_offset, outputs_offset;
    uint32_t stage_on_chip, scratch_on_chip, local_on_chip;
    struct rk_cuda_node *next;

    /* Its place in the plan of the current launch. */
    uint32_t block;
    struct rk_gpu_shard *planned;
    struct rk_input *planned_inputs;
    struct rk_route *planned_routes;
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

    /* The pilot's. */
    struct rk_driver cu;
    int device, numa_node;
    void *context, *module, *kernel, *stream;
    bool registers_pages; /* or else the driver allocates them */
    bool pinned_before;
    uint32_t threads, most_blocks, chip_bytes;
    struct rk_memory control, grid, plan, overflow;
    struct rk_launch launch;
    uint32_t blocks, shared_bytes;
    struct rk_block_memory {
        uint32_t shards, inputs, routes, hot, cursor;
    } * parts; /* most_blocks of them */
    int64_t landed_at;

    struct rk_cuda_node *nodes;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint32_t holds;
    bool owns_nodes; /* the pilot is looking at them, or a kernel has them */
    bool flying;     /* a kernel has been launched and not seen to end */
    bool told_to_leave;
    bool stuck; /* an errand was given up on, so nothing may be freed */
    bool quit;
    struct rk_errand errand; /* pending while `run` is set */
    pthread_t pilot_thread, relay_thread;
    struct rk_waiter pilot, relay;
};

/* Calls the driver, and gives 0 or a negative errno with the error set. */
#define RK_CU(cuda, function, ...) rk_cuda_status(cuda, #function, (cuda)->cu.function(__VA_ARGS__))

int rk_cuda_status(const struct rk_cuda *cuda, const char *call, int result);

/* ---- pilot.c ---- */
void *rk_pilot_main(void *argument); /* a struct rk_cuda */

/* Runs `errand` on the pilot and copies the result back. A timeout loses the GPU. */
int rk_pilot_run(struct rk_cuda *cuda, struct rk_errand *errand, int64_t deadline);

/* Both with the lock held. The first cause of a loss stands. */
void rk_pilot_ask_to_leave(struct rk_cuda *cuda);
void rk_pilot_lose_gpu(struct rk_cuda *cuda, const char *cause);

/* ---- start.c, on the pilot ---- */
int rk_cuda_start(struct rk_cuda *cuda, struct rk_errand *errand);
int rk_cuda_stop(struct rk_cuda *cuda, struct rk_errand *errand);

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
int rk_cuda_add_node(struct rk_engine *engine, uint32_t type, const char *name,
                     struct rk_node **added);
void rk_cuda_remove_node(struct rk_engine *engine, struct rk_node *removed);

/* Blocks that the node shares with no other; 0 if it can share one. */
uint32_t rk_cuda_own_blocks(const struct rk_type *type);

/* ---- plan.c, on the pilot ---- */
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
