/* The SIMD back end: each shard belongs to one worker thread. */
#ifndef RK_ENGINE_CPU_SIMD_H
#define RK_ENGINE_CPU_SIMD_H

#include "base/thread.h"
#include "engine/cpu/offload.h"
#include "engine/engine.h"
#include "ring/distance.h"

struct rk_simd_executor {
    struct rk_executor base;
    rk_batch_fn *run_batch;
    rk_hook_fn *run_hook;
    struct rk_checker *checker; /* with RK_CHECK, or else NULL */
    uint64_t cycle_scale;
    uint64_t message_ns;  /* what one took in the last batch */
    uint64_t reduce_ns;   /* of a traced batch */
    uint32_t batch_limit; /* keeps a slow handler's batches short */
    uint32_t next_input;
    int64_t fixed_now;     /* for deadlines in a replay, or 0 */
    bool direct;           /* handlers write straight into its only route */
    bool replies_directly; /* or do so for a batch that is all from the sender which that route
                              answers */
    bool owes_detach;
    bool found_nothing; /* in its last step, so the next message is likely to be alone */
    bool blocked;       /* by a reader, when its notifiers were last armed */
    bool hot, busy;     /* the worker polls it; it has moved since the worker last asked */

    struct rk_distance distance;

    enum rk_job_state job;                /* of a batch; see offload.h */
    uint32_t hook_limit, hook_limit_part; /* rows in a job of that part of a sweep */
    const struct rk_offload *offload;     /* NULL if handlers run on the worker */
    void *offloaded;                      /* the device's part of the executor */

    char *out; /* one batch's outputs, their envelopes and its results */
    rk_envelope *outputs;
    int32_t results[RK_SIMD_BATCH];
    uint32_t rows[RK_SIMD_BATCH];
    rk_envelope checked[RK_SIMD_BATCH]; /* a batch's envelopes, if its input is not trusted */
    void *scratch, *local;

    /* What its handlers are running for; see in_hand.h. */
    const rk_envelope *in_hand;
    uint32_t in_hand_count;
    rk_envelope hook_input;

    struct rk_open_batch open; /* that the job has */
    struct rk_worker *worker;
    struct rk_simd_executor *next, *next_hot;
    alignas(64) struct rk_waiter alarm;
};

struct rk_worker {
    alignas(128) struct rk_waiter waiter;
    alignas(128) struct rk_simd *simd;
    struct rk_simd_executor *executors, *hot;
    uint32_t executor_count, hot_count;
    uint32_t jobs; /* of batches, that are running */
    pthread_t thread;
};

struct rk_simd {
    struct rk_engine engine;
    const struct rk_engine_setup *setup;
    const struct rk_offload *offload;
    enum rk_isa isa;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint32_t quiescers, parked, started;
    uint64_t resumes;
    bool quit;
    struct rk_worker *workers;
    uint32_t most_workers;
};

/* An engine that offloads its handlers builds on these. `workers` is zeroed. The last is for a
 * quiesced engine. */
extern const struct rk_engine_ops rk_simd_ops;
void rk_simd_init(struct rk_simd *simd, const struct rk_engine_setup *setup,
                  struct rk_worker *workers, uint32_t most_workers);
void rk_simd_end_workers(struct rk_simd *simd);

int rk_simd_open(const struct rk_engine_setup *setup, uint32_t ordinal, struct rk_engine **engine);

int rk_isa_choose(const char *wanted, enum rk_isa *isa, const char **name);

/* Single-precision operations that one core does in a cycle at best, or NAN. */
double rk_isa_operations_per_cycle(const char *name);

/* Takes the worker's woken executors off its list, and has it poll those that are active. */
void rk_worker_heat_woken(struct rk_worker *worker);

/* Waits for its running jobs, and completes their batches. */
void rk_worker_finish_jobs(struct rk_worker *worker);

void *rk_worker_main(void *argument); /* a struct rk_worker */

/* Handles one batch, if there is work and room for its outputs. False if nothing has changed. */
bool rk_simd_step(struct rk_simd_executor *executor);

bool rk_simd_step_by_hand(struct rk_shard *shard, uint32_t input, uint32_t most, int64_t now);

/* Call after a change to the shard's routes. */
void rk_simd_review_routes(struct rk_simd_executor *executor);

void rk_simd_detach(struct rk_simd_executor *executor);

/* How many of `count` messages the shard's readers have room for. */
static inline uint32_t rk_simd_fit(struct rk_shard *shard, uint32_t count)
{
    uint32_t max_outputs = shard->view.max_outputs;
    for (uint32_t at = 0; at < shard->view.route_count; at++) {
        uint32_t room = rk_ring_room(&shard->routes[at], RK_MAX(count, 1) * max_outputs);
        if (RK_UNLIKELY(room < count * max_outputs))
            count = room / max_outputs;
    }
    return count;
}

/* Messages whose results and output envelopes stand in the shard. */
struct rk_handled {
    uint32_t first, count;
    const rk_envelope *inputs;
    const uint64_t *extras; /* extra e of message i is at e * extras_stride + i */
    size_t extras_stride;
    const char *out;
};

/* Hands their outputs to every route that wants them. */
void rk_simd_scatter(struct rk_simd_executor *executor, const struct rk_handled *handled);

/* Takes the record that steers, which is the input's next. */
void rk_simd_apply_control(struct rk_simd_executor *executor, struct rk_input *input,
                           rk_envelope record);

/* Runs part of a sweep, or the attach hook. */
bool rk_simd_run_hooks(struct rk_simd_executor *executor);

/* With RK_CHECK these stand in for the module's loops. A batch then has one message. */
rk_batch_fn rk_simd_check_batch;
int32_t rk_simd_check_call(struct rk_simd_executor *executor, uint32_t event, void *state,
                           const void *in, void *out, struct rk_call *call);

/* Stops the shard at a handler's error, if its policy says so. */
bool rk_simd_halt_at(struct rk_simd_executor *executor, int32_t result);

void rk_simd_report(struct rk_simd_executor *executor, uint32_t input_depth);

#endif
