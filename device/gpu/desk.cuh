/* What a block keeps on chip while it works on one batch. */
#ifndef RK_DEVICE_GPU_DESK_CUH
#define RK_DEVICE_GPU_DESK_CUH

#include "../doorbell.h"
#include "../plan.h"
#include "crew.cuh"

enum rk_job_kind { RK_JOB_MESSAGES, RK_JOB_SWEEP, RK_JOB_ATTACH, RK_JOB_SAVE, RK_JOB_LEAVE };

/* Written by thread 0; each thread of the crew then works from a copy. */
struct rk_job {
    struct rk_gpu_shard *place;
    struct rk_input *input;
    char *stage;
    uint32_t kind, count, crew;
    bool from_doorbell;
    bool has_run; /* its one message, with `express_result` */
};

enum { RK_GROUP_WORDS = RK_GPU_BATCH / 32, RK_OWNER_PLACES = 2 * RK_GPU_BATCH };

/* Each place that calls handlers inlines only those that can run there. */
enum rk_caller { RK_CALLER_JOB, RK_CALLER_HELPER, RK_CALLER_EXPRESS };

RK_FOLDABLE bool rk_type_suits_express(uint32_t max_outputs, uint64_t out_size)
{
    return max_outputs == 1 && out_size <= RK_DOORBELL_BYTES && out_size % 4 == 0;
}

struct rk_desk {
    struct rk_block_plan *plan;
    struct rk_gpu_shard *shards;
    struct rk_input *inputs;
    struct rk_route *routes;
    uint64_t started, last_active, last_beat;
    uint64_t control, control_seen_at;
    uint64_t clock_offset; /* added to the GPU's clock, it never passes the host's */
    uint32_t unpolled;     /* batches since the last poll */
    bool had_turn, told_to_leave, idle;
    bool suits_express;
    int32_t express_result;
    bool unsaved; /* some shard has yet to save in this epoch */
    uint64_t epoch;
    uint32_t next_to_save, choices_left;

    struct rk_job job;
    uint32_t doorbell[RK_DOORBELL_WORDS];
    uint32_t cut; /* the batch ends before this message */
    uint32_t first_expired, first_unexpired;
    uint32_t first_failed;   /* only if the shard halts there */
    uint32_t refused_length; /* a refusal has another use for its envelope's */
    uint64_t choices;        /* that a reply without a fence has to name, or 0 */
    uint32_t extras_met;
    bool fresh;
    uint64_t job_began, handler_began, handler_ns;

    /* One for each message. */
    alignas(16) rk_envelope envelopes[RK_GPU_BATCH];
    uint64_t extras[RK_EXTRA_COUNT][RK_GPU_BATCH];
    int32_t results[RK_GPU_BATCH];
    uint8_t events[RK_GPU_BATCH];
    uint32_t forgetters[RK_GROUP_WORDS]; /* a bit for each; zero between batches */
    uint32_t forgotten[RK_GPU_BATCH];    /* their rows */

    union { /* each step's own */
        struct {
            uint32_t owners[RK_OWNER_PLACES];
            uint32_t groups[RK_GPU_BATCH][RK_GROUP_WORDS];
        } lanes;
        struct {
            uint32_t row;
        } team;
        struct {
            uint32_t sources[RK_GPU_BATCH], lengths[RK_GPU_BATCH];
        } publish;
        uint64_t report[RK_REPORT_WORDS];
    };
    uint64_t team_ns[RK_WARP];
};

static __shared__ struct rk_desk rk_desk;
extern __shared__ __align__(128) char rk_chip[];

RK_INLINE struct rk_route *rk_routes_of(const struct rk_gpu_shard *place)
{
    return rk_desk.routes + place->first_route;
}

RK_INLINE void rk_refresh_room(struct rk_route *route, uint32_t wanted)
{
    /* Pairs with the release in rk_ring_give_back() or rk_return_credit(): the consumer has read
     * the slots that we shall write. */
    if (rk_room(&route->ring, route->tail, route->consumed) < wanted)
        route->consumed = rk_load_acquire(route->ring.consumed);
}

RK_INLINE bool rk_message_is_traced(uint32_t message)
{
    return (rk_desk.envelopes[message].mark & RK_HAS(RK_EXTRA_SENT)) &&
           rk_is_traced(rk_desk.extras[RK_EXTRA_SENT][message]);
}

/* Thread 0. */
RK_INLINE void rk_note_span(struct rk_shard *shard, uint64_t sent, uint64_t began, uint64_t ns,
                            uint64_t reduce_ns)
{
    rk_span_write(&shard->meter.spans, &shard->report->spans, sent, began, ns, reduce_ns,
                  rk_desk.clock_offset | 1);
}

RK_INLINE char *rk_staged_out(const struct rk_job &job, uint32_t output)
{
    return job.stage + job.place->out_offset + (size_t)output * job.place->shard.out_sizes[0];
}

RK_INLINE rk_envelope *rk_staged_outputs(const struct rk_job &job, uint32_t message)
{
    return (rk_envelope *)(job.stage + job.place->outputs_offset) +
           message * job.place->shard.max_outputs;
}

/* Payloads keep their offset within 16 bytes, so that they are fetched 16 at a time. */
RK_INLINE char *rk_staged_in(const struct rk_job &job, uint32_t message)
{
    if (job.kind != RK_JOB_MESSAGES || job.from_doorbell)
        return job.stage;
    const struct rk_ring_view *ring = &job.input->ring;
    return job.stage + (uintptr_t)rk_payload(ring, job.input->next) % 16 +
           (size_t)message * ring->stride;
}

#endif
