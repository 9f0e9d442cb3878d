#include "reuse.h"

#include <errno.h>

#include "engine/cuda/cuda.h"
#include "graph/graph.h"
#include "graph/link.h"
#include "simulator.h"

static void declare_slots(const struct rk_ring *ring)
{
    const size_t head = rk_ring_head_bytes(ring->shape);
    SIMULATOR(host_reads)((const char *)ring->shared.host + head, ring->shared.bytes - head);
}

static void declare_shard(const struct rk_shard *shard)
{
    const struct rk_dead_letters *letters = &shard->dead_letters;
    const struct rk_memory *delta = &((const struct rk_cuda_executor *)shard->executor)->delta;
    SIMULATOR(host_reads)
    (rk_shard_dead_letter_ring(shard) + 1, (uint64_t)letters->capacity * letters->stride);
    if (delta->bytes)
        SIMULATOR(host_reads)(delta->host, delta->bytes);
}

void declare_host_reads(const rk_runtime *runtime, const struct chain *chain)
{
    SIMULATOR(host_reads)(NULL, 0);
    for (uint32_t id = runtime->actor_count - chain->stage_count; id < runtime->actor_count; id++) {
        const rk_actor *actor = runtime->actors[id];
        for (uint32_t at = 0; at < actor->spreader.shards; at++)
            declare_shard(&actor->shards[at]);
        for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
            for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
                declare_slots(&link->rings[at]);
    }
}

static void keep_patience(int64_t began)
{
    if (rk_now_ns() - began > PATIENCE_NS)
        give_verdict(VERDICT_WRONG, "the stream is stuck");
}

/* Letters are taken while a burst is being handled, so the burst itself orders none of that. */
static void reuse_letters(const rk_runtime *runtime, struct chain *chain)
{
    const uint32_t capacity = runtime->actors[0]->shards->dead_letters.capacity;
    const int64_t began = rk_now_ns();
    uint32_t taken = 0;

    while (chain_send(chain, chain->stream->messages))
        for (; rk_sender_drain(chain->senders[0], 0); keep_patience(began)) {
            static slab payload;
            rk_dead_letter letter = { .size = sizeof letter };
            const int status =
                rk_take_dead_letter(chain->stages[0], &payload, sizeof payload, &letter);
            check(status == -EAGAIN ? 0 : status);
            taken += !status;
        }
    if (taken <= capacity)
        give_verdict(VERDICT_NOT_RUN, "no letter was written over");
}

static uint64_t checkpoints_of(rk_runtime *runtime)
{
    rk_recovery_stats stats = { .size = sizeof stats };
    check(rk_get_recovery_stats(runtime, &stats));
    return stats.checkpoints;
}

/* The chain is idle, so its last block hears of the host only through the epochs that its first
 * passes on. Another actor makes the checkpoints due. */
static void reuse_saves(rk_runtime *runtime, const struct chain *chain)
{
    const struct rk_cuda *cuda = (const struct rk_cuda *)rk_engines_default(&runtime->engines);
    const int64_t began = rk_now_ns();
    rk_actor *busy;
    rk_sender *sender;
    set_up(rk_spawn(runtime, "echo", NULL, &busy));
    set_up(rk_sender_open(busy, NULL, &sender));
    for (uint32_t sent = 0; sent < chain->stream->messages; sent++) {
        const uint64_t before = checkpoints_of(runtime);
        check(rk_send(sender, 0, NULL, 0, 0));
        check(rk_sender_drain(sender, PATIENCE_NS));
        if (!sent) /* the launch has allocated them */
            SIMULATOR(host_reads)(cuda->saves.host, cuda->saves.bytes);
        while (checkpoints_of(runtime) == before)
            keep_patience(began);
    }
    check(rk_sender_close(sender));
}

void run_reusing(rk_runtime *runtime, struct chain *chain)
{
    if (chain->stream->reuse == REUSES_LETTERS)
        reuse_letters(runtime, chain);
    else
        reuse_saves(runtime, chain);
    chain_end_stream(chain);
}
