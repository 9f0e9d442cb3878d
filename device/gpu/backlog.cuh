/* Adding a batch's outputs to the backlogs of the ports that have had no reader. */
#ifndef RK_DEVICE_GPU_BACKLOG_CUH
#define RK_DEVICE_GPU_BACKLOG_CUH

#include "block.cuh"

/* One warp. Each lane of `makers` stands for the staged output that many after `first`. */
RK_INLINE void rk_add_to_backlog(const struct rk_batch_in_hand &batch, uint32_t port,
                                 uint32_t first, uint32_t makers)
{
    struct rk_shard_view *shard = &batch.place->shard;
    struct rk_backlog *backlog = &shard->backlogs[port];
    const struct rk_stage *stage = batch.stage;
    uint64_t number = 0;
    if (rk_first_lane()) {
        number = backlog->made;
        backlog->made += __popc(makers);
        rk_store_relaxed(&shard->report->backlog_counts[port], backlog->made); /* only counted */
    }
    number = rk_from_lane(0, number);
#pragma unroll 1
    for (; makers; makers &= makers - 1) {
        struct rk_dead_record *entry = rk_backlog_entry(backlog, number++);
        if (!rk_uniform(entry != NULL))
            break;
        const uint32_t output = first + rk_lowest(makers), message = output / shard->max_outputs;
        if (rk_first_lane())
            rk_backlog_describe(entry, batch.outputs[output], stage->envelopes[message].mark,
                                stage->extras[RK_EXTRA_TAG][message],
                                stage->extras[RK_EXTRA_TIME][message]);
        rk_copy(rk_this_warp(), entry + 1, batch.out + (size_t)output * shard->out_sizes[0],
                batch.outputs[output].length, rk_access_width(shard->out_sizes[0]));
        rk_converge();
    }
}

/* One warp, in the order of the pieces. A checkpoint's fence, or the end of the kernel, publishes
 * the entries. */
RK_INLINE void rk_keep_unread_outputs(const struct rk_batch_in_hand &batch)
{
    struct rk_shard_view *shard = &batch.place->shard;
    const uint32_t each = rk_uniform(shard->max_outputs);
#pragma unroll 1
    for (uint32_t first = 0; first < batch.count * each; first += RK_WARP) {
        const uint32_t output = first + rk_lane(), message = output / each;
        const bool is_made = rk_only(message < batch.count) &&
                             (int32_t)(output - message * each) < batch.stage->results[message];
        const uint32_t port = is_made ? batch.outputs[output].mark : (uint32_t)RK_MAX_PORTS;
#pragma unroll 1
        for (uint32_t ports = rk_uniform(shard->unread_ports); ports; ports &= ports - 1)
            if (const uint32_t makers = rk_ballot(port == rk_lowest(ports)))
                rk_add_to_backlog(batch, rk_lowest(ports), first, makers);
    }
}

#endif
