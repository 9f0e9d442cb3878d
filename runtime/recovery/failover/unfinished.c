/* Taking over from an engine whose shards the host has kept. Nothing rolls back and no ring
 * changes, as a job that did not come back has changed nothing. Only its calls can be poison. */
#include "recovery/failover/failover.h"

/* The shard keeps its memory, so its size costs no time here. Until the swap, the spare only points
 * at that. The first move of a shard on a new engine is its attach. */
int rk_unfinished_prepare(const struct rk_takeover *takeover,
                          struct rk_recovering_shard *recovering)
{
    struct rk_shard *shard = recovering->shard;
    const struct rk_unfinished unfinished = shard->executor->unfinished;
    recovering->log_entry = rk_log_entry(unfinished.input, false);
    recovering->most_moves = unfinished.steps ? unfinished.steps + shard->view.attached : 0;
    recovering->spare.memory = shard->memory;
    recovering->spare.memory.owner = NULL;
    return rk_shard_prepare(recovering->actor, takeover->heir, shard, &recovering->spare);
}

void rk_unfinished_swap(struct rk_recovering_shard *recovering)
{
    struct rk_shard *shard = recovering->shard;
    rk_shard_swap(recovering->actor, shard, &recovering->spare);
    shard->memory = recovering->spare.memory;
    recovering->spare.memory = (struct rk_memory){ 0 };
}
