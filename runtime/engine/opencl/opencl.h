/* The OpenCL back end. One worker keeps the shards of a device in host memory and offloads their
 * handlers; see engine/cpu/offload.h. A driver thread makes every OpenCL call, as any may block for
 * ever. */
#ifndef RK_ENGINE_OPENCL_OPENCL_H
#define RK_ENGINE_OPENCL_OPENCL_H

#include "device/opencl/job.h"
#include "engine/cpu/simd.h"
#include "engine/kernel.h"
#include "engine/opencl/devices.h"

#define RK_NO_BOX UINT32_MAX

/* Where the jobs of one shard are written and run. */
struct rk_job_room {
    struct rk_job *job; /* the host's copy */
    size_t job_bytes;
    char *on_device; /* the device's copy, and behind it the params, scratch and local memory */
    size_t device_bytes;
    enum rk_job_state state;
    uint32_t box; /* of a running job, or RK_NO_BOX while it waits for one */
    uint32_t hooks_taken;
    struct rk_job_room *next_waiting;
};

/* The worker's account of a box. */
struct rk_box_use {
    struct rk_job_room *room; /* NULL if it is free */
    uint32_t polls;
    bool is_watched, was_taken;
    struct rk_patience patience;
};

enum rk_svm_kind {
    RK_SVM_DEVICE, /* the host copies to and from it */
    RK_SVM_BUFFER, /* for the program, which can address it */
    RK_SVM_ATOMIC  /* the host can address it, and synchronise with a kernel through it */
};

struct rk_opencl;

struct rk_opencl_request {
    int (*run)(struct rk_opencl *cl, struct rk_opencl_request *request); /* may be NULL */
    void *address, *bytes;
    size_t size;
    enum rk_svm_kind kind;
};

struct rk_opencl {
    struct rk_simd simd;
    struct rk_worker worker;

    /* These do not change once it is open. */
    struct rk_engine_ops ops;
    struct rk_opencl_api api;
    struct rk_opencl_device device;
    bool persists;
    uint32_t group_size, most_groups;
    char title[RK_DEVICE_NAME_SIZE], note[RK_TEXT_SIZE];
    struct rk_job_boxes *boxes;

    /* These change only while it is quiesced. */
    uint32_t room_count;
    bool is_open; /* before that, a job may be waiting for the driver to compile the kernel */

    /* The worker's. */
    struct rk_box_use uses[RK_MOST_GROUPS];
    struct rk_job_room *first_waiting, *last_waiting; /* for a free box */

    /* The driver thread's. */
    void *context, *queue, *program, *kernel;
    struct rk_job_boxes *launched_boxes, *boxes_on_device; /* unless the kernel persists */
    bool has_new_allocations;
    bool is_polling; /* a persistent kernel will find a job without a wake; atomic */
    struct rk_waiter driver_waiter;
    pthread_t driver_thread;

    /* `lock` guards these, and the engine's loss. The driver thread writes the allocations. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct rk_opencl_request request;
    enum { RK_NO_REQUEST, RK_REQUEST_MADE, RK_REQUEST_ANSWERED } request_state;
    int request_status;
    char request_error[2 * RK_TEXT_SIZE];
    void **allocations;
    struct rk_svm_facts {
        size_t size;
        enum rk_svm_kind kind;
    } * allocation_facts;
    size_t allocation_count;
    bool is_running, quit, driver_thread_has_quit;
    uint32_t launched_groups;
    int64_t launched_at, exited_at;
};

static inline struct rk_opencl *rk_opencl_of(struct rk_engine *engine)
{
    return (struct rk_opencl *)engine;
}

static inline bool rk_opencl_is_lost(const struct rk_opencl *cl)
{
    return rk_load_acquire(&cl->simd.engine.lost); /* pairs with the release in lose() */
}

static inline struct rk_job_call *rk_job_calls(const struct rk_job *job)
{
    return (struct rk_job_call *)((char *)job + job->calls);
}

/* One for each shard, as far as the device can run them side by side. Relaxed: the count changes
 * while no job runs, and only a resident kernel may then be about to start. */
static inline uint32_t rk_opencl_groups(const struct rk_opencl *cl)
{
    const uint32_t rooms = rk_load_relaxed(&cl->room_count);
    return RK_MIN(rooms, cl->most_groups);
}

int rk_opencl_open(const struct rk_engine_setup *setup, uint32_t ordinal,
                   struct rk_engine **engine);

/* ---- start.c and program.c, on the driver thread ---- */
int rk_opencl_start(struct rk_opencl *cl, struct rk_opencl_request *request);
int rk_opencl_stop(struct rk_opencl *cl, struct rk_opencl_request *request);
int rk_opencl_build(struct rk_opencl *cl);

/* ---- driver_thread.c ---- */
void *rk_opencl_driver_main(void *argument); /* a struct rk_opencl */

/* Runs the request on the driver thread, between two kernels. Call it while no job runs. If that
 * takes more than `limit_ns`, the engine is lost, and what the request points at must stay. */
int rk_opencl_call(struct rk_opencl *cl, struct rk_opencl_request *request, int64_t limit_ns);

/* Any thread may call it. The first cause stands. */
void rk_opencl_lose(struct rk_opencl *cl, const char *cause);
void rk_opencl_lose_to_exit(struct rk_engine *engine, const char *cause);

/* ---- launch.c, on the driver thread ---- */
bool rk_opencl_wants_kernel(const struct rk_opencl *cl);

/* Returns once the kernel has ended, or the engine is lost. */
int rk_opencl_run_kernel(struct rk_opencl *cl);

/* ---- memory.c. All of it starts zeroed. A lost engine frees nothing, as its kernel may wake. ----
 */
int rk_opencl_allocate_here(struct rk_opencl *cl, enum rk_svm_kind kind, size_t size,
                            void **address);
int rk_opencl_allocate(struct rk_opencl *cl, enum rk_svm_kind kind, size_t size, void **address);
void rk_opencl_free(struct rk_opencl *cl, void *address); /* accepts NULL */
int rk_opencl_upload(struct rk_opencl *cl, void *address, const void *bytes, size_t size);

/* Three of its operations. */
bool rk_opencl_reaches(struct rk_engine *engine, const void *host);
int rk_opencl_allocate_buffer(struct rk_engine *engine, size_t bytes, void **host);
int rk_opencl_free_buffer(struct rk_engine *engine, void *host);

/* ---- boxes.c, on the worker ---- */
void rk_opencl_submit(struct rk_opencl *cl, struct rk_job_room *room);
enum rk_job_state rk_opencl_poll(struct rk_opencl *cl, const struct rk_job_room *room);

/* ---- rooms.c ---- */

/* Lays a job out for up to `calls` calls with inputs of `input_size`, and empties it. */
void rk_job_lay_out(struct rk_job *job, const struct rk_type *type, uint32_t calls,
                    uint64_t input_size);

/* How many calls a job of the type may have, if the worker allows `most`. */
uint32_t rk_job_most_calls(const struct rk_type *type, uint32_t most);

int rk_job_room_open(struct rk_opencl *cl, uint32_t type, uint32_t calls,
                     struct rk_job_room **opened);
void rk_job_room_close(struct rk_opencl *cl, struct rk_job_room *room); /* accepts NULL */

/* ---- jobs.c ---- */
extern const struct rk_offload rk_opencl_offload;

#endif
