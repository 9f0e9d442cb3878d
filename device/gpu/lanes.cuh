/* Running a batch of a lane actor: one thread for each key, which takes that key's messages in
 * order. */
#ifndef RK_DEVICE_GPU_LANES_CUH
#define RK_DEVICE_GPU_LANES_CUH

#include "desk.cuh"

RK_INLINE int64_t rk_time_of(uint32_t message)
{
    return rk_desk.envelopes[message].mark & RK_HAS(RK_EXTRA_TIME)
               ? (int64_t)rk_desk.extras[RK_EXTRA_TIME][message]
               : 0;
}

RK_INLINE void rk_default_outputs(const struct rk_job &job, uint32_t message, uint32_t thread,
                                  uint32_t threads)
{
    rk_envelope output = { rk_desk.envelopes[message].key, job.place->shard.out_sizes[0], 0 };
#pragma unroll 1
    for (uint32_t index = thread; index < job.place->shard.max_outputs; index += threads)
        rk_staged_outputs(job, message)[index] = output;
}

/* The first message of `group` from `from` on, or RK_GPU_BATCH. */
RK_INLINE uint32_t rk_next_in_group(const uint32_t *group, uint32_t from)
{
#pragma unroll 1
    for (uint32_t word = from / 32; group && word < RK_GROUP_WORDS; word++) {
        uint32_t members = group[word] & (word == from / 32 ? ~0u << from % 32 : ~0u);
        if (members)
            return 32 * word + __ffs(members) - 1;
    }
    return RK_GPU_BATCH;
}

/* Returns the set of messages that have this thread's key, as a bit mask. */
RK_INLINE const uint32_t *rk_group_by_key(uint32_t crew, bool takes_part, uint64_t key)
{
    uint32_t thread = threadIdx.x, places = 2 * min(crew, (uint32_t)RK_GPU_BATCH), owner = thread;
    if (thread < RK_GPU_BATCH) {
        rk_desk.lanes.owners[2 * thread] = rk_desk.lanes.owners[2 * thread + 1] = UINT32_MAX;
#pragma unroll
        for (uint32_t word = 0; word < RK_GROUP_WORDS; word++)
            rk_desk.lanes.groups[thread][word] = 0;
    }
    rk_crew_sync(crew);
    if (takes_part) {
        for (uint32_t at = rk_table_tag(key);; at++) {
            owner = atomicCAS(&rk_desk.lanes.owners[at & (places - 1)], UINT32_MAX, thread);
            owner = owner == UINT32_MAX ? thread : owner;
            if (rk_desk.envelopes[owner].key == key)
                break;
        }
        atomicOr(&rk_desk.lanes.groups[owner][thread / 32], 1u << thread % 32);
    }
    rk_crew_sync(crew);
    return takes_part ? rk_desk.lanes.groups[owner] : NULL;
}

/* Finds or claims the row of each thread that `leads` a key. The batch is cut at the first new key
 * without room, so that the table fills exactly as it would one message at a time. */
RK_INLINE uint32_t rk_claim_rows(const struct rk_job &job, uint32_t count, bool leads, uint64_t key,
                                 uint32_t *row, bool *fresh)
{
    struct rk_table *table = &job.place->shard.table;
    uint32_t room = rk_table_room(table), wanted;
    *row = leads ? rk_table_find(table, key) : 0;
    uint32_t rank = rk_crew_rank(job.crew, *row == RK_NO_ROW, &wanted);
    if (wanted == 0)
        return count;
    *fresh = *row == RK_NO_ROW && rank < room;
    if (*fresh)
        *row = rk_table_claim(table, key, rank);
    else if (*row == RK_NO_ROW && rank == room)
        rk_desk.cut = threadIdx.x;
    rk_crew_sync(job.crew);
    if (rk_only(threadIdx.x == 0))
        rk_table_grow(table, min(wanted, room));
    return min(count, rk_desk.cut);
}

/* A row that this thread has changed, to be listed once the outputs are on their way. */
struct rk_change {
    uint32_t row, flags_before;
};

/* Returns how many records it dealt with; 0 means that the first found no room in the table. Those
 * after a message that halts the shard have run too, but stay in their ring. */
template <class Module>
RK_INLINE uint32_t rk_run_lanes(const struct rk_job &job, uint32_t count, struct rk_change *change)
{
    struct rk_shard *shard = &job.place->shard;
    uint32_t thread = threadIdx.x, row = shard->sweep_row + thread;
    bool keyed = shard->table.index && job.kind != RK_JOB_ATTACH, fresh = false;
    bool leads = thread < count && rk_desk.events[thread] < RK_CALL_COUNT;
    const uint32_t *group = NULL;

    if (keyed && job.kind == RK_JOB_MESSAGES) {
        uint64_t key = leads ? rk_desk.envelopes[thread].key : 0;
        if (count > 1) {
            group = rk_group_by_key(job.crew, leads, key);
            leads = leads && rk_next_in_group(group, 0) == thread;
        }
        count = rk_claim_rows(job, count, leads, key, &row, &fresh);
    }
    if (leads && thread < count) {
        void *state = keyed ? rk_table_state(&shard->table, row) : NULL;
        struct rk_row *entry = rk_table_row(&shard->table, row);
        if (keyed && rk_shard_call_changes_row(shard, rk_desk.events[thread]))
            *change = { row, rk_table_flag_change(&shard->table, row) };
        fresh = fresh || (keyed && !rk_row_is_live(entry));
        const bool was_absent = fresh;
#pragma unroll 1
        for (uint32_t at = thread; at < count; at = rk_next_in_group(group, at + 1)) {
            struct rk_call call;
            uint32_t event = rk_desk.events[at];
            rk_shard_begin_call(shard, event, rk_desk.envelopes[at], rk_time_of(at),
                                rk_staged_outputs(job, at), &call);
            call.local = rk_chip + job.place->local_offset;
            rk_default_outputs(job, at, 0, 1);
            if (keyed && fresh)
                rk_zero_state(state, shard->table.state_size, 0, 1);
            if (keyed && event < RK_MAX_PORTS)
                rk_row_touch(entry, call.time);
            int result = shard->attach_status && event != RK_CALL_attach
                             ? shard->attach_status
                             : Module::template run<RK_KIND_LANE, RK_CALLER_JOB>(
                                   shard->type, event, shard->params, state, rk_staged_in(job, at),
                                   rk_staged_out(job, at * shard->max_outputs), &call);
            result = rk_desk.results[at] = rk_shard_settle(shard, result, call.outputs);
            if (call.operations | call.bytes) {
                atomicAdd((unsigned long long *)&shard->meter.operations, call.operations);
                atomicAdd((unsigned long long *)&shard->meter.work_bytes, call.bytes);
            }
            if (result < 0 && shard->halts)
                atomicMin(&rk_desk.first_failed, at);
            fresh = keyed && call.forget;
            if (fresh && rk_row_forget(entry)) {
                rk_desk.forgotten[at] = row;
                atomicOr(&rk_desk.forgetters[at / 32], 1u << at % 32);
            }
        }
        if (fresh != was_absent)
            atomicAdd(&shard->table.count, fresh ? ~0u : 1);
    }
    rk_crew_sync(job.crew);
    if (rk_only(thread == 0))
        rk_desk.handler_ns = rk_gpu_now() - rk_desk.handler_began;
    return min(count, rk_desk.first_failed + 1);
}

#endif
