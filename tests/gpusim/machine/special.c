/* The special registers: %tid, %globaltimer and the rest. */
#include "machine/machine.h"
#include "ptx/syntax.h"

enum special {
    THREAD,
    BLOCK_SIZE,
    BLOCK,
    GRID_SIZE,
    LANE,
    WARP,
    WARP_COUNT,
    SM,
    SM_COUNT,
    GRID,
    LANES_EQUAL,
    LANES_BELOW,
    LANES_UP_TO,
    LANES_ABOVE,
    LANES_FROM,
    DYNAMIC_SHARED,
    TOTAL_SHARED,
    WORKSPACE_HIGH,
    WORKSPACE_LOW,
    TIMER,
    TIMER_LOW,
    TIMER_HIGH,
    CLOCK,
    CLOCK_LOW,
    CLOCK_HIGH,
};

#define SPECIAL_NAMES                                                          \
    "%tid %ntid %ctaid %nctaid %laneid %warpid %nwarpid %smid %nsmid %gridid " \
    "%lanemask_eq %lanemask_lt %lanemask_le %lanemask_gt %lanemask_ge "        \
    "%dynamic_smem_size %total_smem_size %envreg1 %envreg2 "                   \
    "%globaltimer %globaltimer_lo %globaltimer_hi %clock64 %clock %clock_hi"

/* Real time, from each device's own epoch, in one of the steps seen on hardware. */
static uint64_t global_timer(int device)
{
    static const uint64_t steps[] = { 32, 64, 1024 };
    uint64_t step = steps[settings.seed % COUNT_OF(steps)];
    return (now_ns() + (scramble(settings.seed + 1 + (uint64_t)device) >> 3)) / step * step;
}

/* About 1.75 GHz, and no two SMs agree. */
static uint64_t sm_clock(uint32_t sm)
{
    return now_ns() / 4 * 7 + (scramble(settings.seed * MAX_SMS + sm + 1) >> 20);
}

static uint64_t special_value(const struct warp *warp, const struct instruction *in, uint32_t lane)
{
    const struct block *block = warp->block;
    const struct grid *grid = block->grid;
    uint32_t thread = warp->index * WARP_SIZE + lane;
    switch (in->mode) {
    case THREAD:
        for (int axis = 0; axis < in->variant; axis++)
            thread /= grid->block_size[axis];
        return thread % grid->block_size[in->variant];
    case BLOCK_SIZE:
        return grid->block_size[in->variant];
    case BLOCK:
        return block->position[in->variant];
    case GRID_SIZE:
        return grid->size[in->variant];
    case LANE:
        return lane;
    case WARP:
        return warp->index;
    case WARP_COUNT:
        return MAX_SM_THREADS / WARP_SIZE;
    case SM:
        return block->sm;
    case SM_COUNT:
        return settings.sms;
    case GRID:
        return grid->started;
    case LANES_EQUAL:
        return 1u << lane;
    case LANES_BELOW:
        return low_bits(lane);
    case LANES_UP_TO:
        return low_bits(lane + 1);
    case LANES_ABOVE:
        return ~low_bits(lane + 1);
    case LANES_FROM:
        return ~low_bits(lane);
    case DYNAMIC_SHARED:
        return grid->dynamic_shared;
    case TOTAL_SHARED:
        return grid->dynamic_shared + grid->kernel->shared_bytes;
    case WORKSPACE_HIGH:
        return grid->workspace >> 32;
    default:
        return grid->workspace;
    }
}

static void run_special(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    uint64_t *out = row(warp, in->operands[0]);
    FOR_LANES(lane, lanes)
        out[lane] = special_value(warp, in, lane);
}

static void run_time(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    uint64_t *out = row(warp, in->operands[0]);
    uint64_t time = in->mode < CLOCK ? global_timer(device_of(warp)) : sm_clock(warp->block->sm);
    if (in->mode == TIMER_HIGH || in->mode == CLOCK_HIGH)
        time >>= 32;
    FOR_LANES(lane, lanes)
        out[lane] = time;
    warp_waited(warp);
}

bool decode_special_register(struct instruction *in, struct token name, struct token component)
{
    int special = opcode_among(&(struct syntax){ .opcode = name }, SPECIAL_NAMES);
    int axis = opcode_among(&(struct syntax){ .opcode = component }, ".x .y .z");
    in->mode = special;
    in->variant = axis;
    in->run = special >= TIMER ? run_time : run_special;
    return special >= 0 && (special <= GRID_SIZE ? axis >= 0 : component.length == 0);
}
