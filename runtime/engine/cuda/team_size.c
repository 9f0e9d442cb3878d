/* How many blocks a shard's team has on this GPU, and how much local memory each of them holds. */
#include "engine/cuda/cuda.h"

size_t rk_cuda_local_bytes(const struct rk_traits *traits, uint32_t blocks)
{
    size_t bytes = traits->gpu_local, parts = traits->gpu_local_parts;
    if (parts)
        bytes = bytes / parts * ((parts + blocks - 1) / blocks);
    return RK_ROUND_UP(bytes, RK_PART_ALIGNMENT);
}

uint32_t rk_cuda_fewest_blocks(const struct rk_cuda *cuda, const struct rk_traits *traits)
{
    uint32_t blocks = RK_MIN(RK_MAX(traits->least_blocks, 1), traits->blocks);
    while (blocks < traits->blocks && rk_cuda_local_bytes(traits, blocks) > cuda->chip_bytes)
        blocks++;
    return blocks;
}

bool rk_cuda_is_wide(const struct rk_cuda *cuda, const struct rk_shard *shard)
{
    const struct rk_traits *traits = &shard->type->traits;
    size_t alone =
        RK_ROUND_UP((size_t)traits->scratch, RK_PART_ALIGNMENT) + rk_cuda_local_bytes(traits, 1);
    return shard->blocks > 1 || (traits->blocks > 1 && alone > cuda->chip_bytes);
}
