/* Places the blocks of running grids on SMs, and clears up after them. */
#include "machine/machine.h"
#include "memory/bus.h"
#include "memory/ordering.h"
#include "memory/ranges.h"
#include "memory/trace.h"

#include <stdlib.h>
#include <string.h>

/* PTX does not say how many registers ptxas will use. */
enum { ASSUMED_REGISTERS = 64 };

/* Cooperative groups keep their grid-wide barrier in memory that the driver provides. */
enum { WORKSPACE_SIZE = 16 };

struct demand {
    uint32_t blocks, threads, registers;
    uint64_t shared;
};

static struct demand sm_use[MAX_DEVICES][MAX_SMS];
static struct grid *grids[MAX_RESIDENT_GRIDS];
static struct block **blocks; /* kept between launches, to make them cheap; spare if no grid */
static uint32_t block_count, grid_count, next_serials[MAX_DEVICES], next_sm;
static struct range *workspaces;

uint32_t kernel_registers(const struct function *kernel)
{
    uint32_t registers = ASSUMED_REGISTERS;
    if (kernel->max_registers)
        registers = smaller(registers, kernel->max_registers);
    if (kernel->max_threads && kernel->min_blocks)
        registers = smaller(registers, MAX_SM_REGISTERS / kernel->min_blocks /
                                           round_up(kernel->max_threads, WARP_SIZE));
    return larger(registers, 16);
}

static struct demand demand_of(const struct function *kernel, uint32_t threads, uint64_t dynamic)
{
    threads = round_up(threads, WARP_SIZE);
    return (struct demand){ 1, threads, threads * kernel_registers(kernel),
                            round_up(kernel->shared_bytes + dynamic, 128) + RESERVED_SHARED };
}

static struct demand grid_demand(const struct grid *grid)
{
    return demand_of(grid->kernel, grid->block_threads, grid->dynamic_shared);
}

static uint32_t room_for(struct demand block, struct demand used)
{
    return smaller(
        smaller(MAX_SM_BLOCKS - used.blocks, (MAX_SM_THREADS - used.threads) / block.threads),
        smaller((MAX_SM_REGISTERS - used.registers) / block.registers,
                (MAX_SM_SHARED - used.shared) / block.shared));
}

uint32_t kernel_occupancy(const struct function *kernel, uint32_t threads, uint64_t dynamic_shared)
{
    return room_for(demand_of(kernel, threads, dynamic_shared), (struct demand){ 0 });
}

static uint64_t room_on_device(const struct grid *grid)
{
    uint64_t room = 0;
    for (int sm = 0; sm < settings.sms; sm++)
        room += room_for(grid_demand(grid), sm_use[grid->device][sm]);
    return room;
}

static void account(const struct block *block, int change)
{
    struct demand demand = grid_demand(block->grid), *use = &sm_use[block->grid->device][block->sm];
    use->blocks += change;
    use->threads += change * demand.threads;
    use->registers += change * demand.registers;
    use->shared += change * demand.shared;
    block->grid->resident += change;
}

static void *at_least(void *memory, size_t *capacity, size_t size)
{
    if (memory && size <= *capacity)
        return memory;
    free(memory);
    *capacity = size;
    return allocate(size, 1);
}

static void start_warp(struct block *block, uint32_t index)
{
    const struct grid *grid = block->grid;
    const struct module *module = grid->kernel->module;
    if (!block->warps[index])
        block->warps[index] = allocate(1, sizeof(struct warp));
    struct warp *warp = block->warps[index];
    warp->banks[0] = at_least(warp->banks[0], &warp->register_capacity,
                              sizeof(uint64_t[WARP_SIZE]) * module->register_count);
    warp->predicates = at_least(warp->predicates, &warp->predicate_capacity,
                                sizeof(uint32_t) * module->predicate_count);
    warp->stacks = at_least(warp->stacks, &warp->stack_capacity,
                            (size_t)grid->kernel->stack_bytes * WARP_SIZE);
    warp->banks[1] = (uint64_t *)module->constants;
    warp->predicates[PREDICATE_TRUE] = ALL_LANES;
    memset(row(warp, (int32_t)grid->kernel->frame_register), 0, sizeof(uint64_t[WARP_SIZE]));

    warp->block = block;
    warp->index = index;
    warp->first_thread = thread_id(block->serial, index * WARP_SIZE);
    warp->live = low_bits(smaller(WARP_SIZE, grid->block_threads - index * WARP_SIZE));
    warp->stack_is_fresh = true;
    warp->since_poll = UINT32_MAX;
    warp_continue(warp, warp->live, module->code + grid->kernel->first);
    scheduler_wake(warp);
}

static struct block *spare_block(void)
{
    for (uint32_t slot = 0; slot < block_count; slot++)
        if (!blocks[slot]->grid)
            return blocks[slot];
    struct block *block = allocate(1, sizeof *block);
    block->slot = block_count;
    *APPEND(blocks, block_count) = block;
    return block;
}

static void start_block(struct grid *grid)
{
    struct block *block = spare_block();
    uint64_t index = grid->blocks_started++;
    if (grid->runs_backwards)
        index = grid->block_count - 1 - index;
    do
        next_sm = (next_sm + 1) % settings.sms;
    while (room_for(grid_demand(grid), sm_use[grid->device][next_sm]) == 0);
    block->grid = grid;
    block->sm = next_sm;
    account(block, 1);
    block->serial = grid->device * serials_of_each_device() +
                    (grid->first_serial + index) % serials_of_each_device();
    for (int axis = 0; axis < 3; axis++) {
        block->position[axis] = index % grid->size[axis];
        index /= grid->size[axis];
    }
    size_t shared =
        round_up(grid->kernel->shared_end - grid->kernel->shared_begin, 16) + grid->dynamic_shared;
    block->shared = at_least(block->shared, &block->shared_capacity, shared);
    fill_with_garbage(&machine.random, block->shared, shared);
    block->live_threads = grid->block_threads;
    block->warp_count = round_up(grid->block_threads, WARP_SIZE) / WARP_SIZE;
    block->fruitless_polls = 0;
    ordering_start_block(block);
    for (uint32_t warp = 0; warp < block->warp_count; warp++)
        start_warp(block, warp);
}

static void start_blocks(struct grid *grid)
{
    while (!grid->is_frozen && grid->blocks_started < grid->block_count &&
           grid->resident < grid->resident_limit && room_on_device(grid) > 0)
        start_block(grid);
}

static void start_waiting_blocks(void)
{
    for (uint32_t number = 0; number < MAX_RESIDENT_GRIDS; number++)
        if (grids[number])
            start_blocks(grids[number]);
}

bool grids_prepare(void)
{
    if (!workspaces)
        workspaces = range_allocate(EVERY_DEVICE, (uint64_t)MAX_RESIDENT_GRIDS * WORKSPACE_SIZE,
                                    WORKSPACE_SIZE);
    return workspaces != NULL;
}

bool grid_try_start(struct grid *grid)
{
    if (grid_count == MAX_RESIDENT_GRIDS ||
        room_on_device(grid) < (grid->is_cooperative ? grid->block_count : 1))
        return false;
    while (grids[grid->number])
        grid->number++;
    grids[grid->number] = grid;
    grid_count++;
    if (grid->is_cooperative) {
        uint64_t offset = (uint64_t)grid->number * WORKSPACE_SIZE;
        range_set(workspaces, offset, WORKSPACE_SIZE, 0);
        grid->workspace = workspaces->address + offset;
    }
    /* Only a cooperative grid is promised that its blocks run together. */
    grid->resident_limit =
        grid->is_cooperative ? UINT32_MAX : 1u << random_below(&machine.random, 4);
    grid->runs_backwards = one_in(&machine.random, 2);
    grid->first_serial = next_serials[grid->device];
    next_serials[grid->device] =
        (grid->first_serial + grid->block_count) % serials_of_each_device();
    grid->started = ++machine.clock;
    grid->started_ns = now_ns();
    machine.totals.launches++;
    start_blocks(grid);
    return true;
}

static void release_block(struct block *block)
{
    for (uint32_t index = 0; index < block->warp_count; index++) {
        struct warp *warp = block->warps[index];
        warp_drop_frames(warp, warp->live);
        warp->group_count = warp->parked_count = 0;
        warp->is_queued = false;
        trace_forget_warp(warp);
    }
    ordering_end_block(block);
    memset(block->barriers, 0, sizeof block->barriers);
    block->queued_warps = 0;
    account(block, -1);
    block->grid = NULL;
}

static void finish_grid(struct grid *grid)
{
    machine.totals.longest_run_ns =
        larger(machine.totals.longest_run_ns, now_ns() - grid->started_ns);
    grids[grid->number] = NULL;
    grid_count--;
    grid->is_finished = true;
    bus_deliver_all(grid->device);
    ordering_end_grid(grid_count == 0);
}

void block_finish(struct block *block)
{
    struct grid *grid = block->grid;
    release_block(block);
    if (grid->resident == 0 && grid->blocks_started == grid->block_count)
        finish_grid(grid);
    start_waiting_blocks();
}

void grids_abandon(int device)
{
    for (uint32_t slot = 0; slot < block_count; slot++)
        if (blocks[slot]->grid && blocks[slot]->grid->device == device)
            release_block(blocks[slot]);
    for (uint32_t number = 0; number < MAX_RESIDENT_GRIDS; number++)
        if (grids[number] && grids[number]->device == device)
            finish_grid(grids[number]);
}

void grids_freeze(int device, bool frozen)
{
    for (uint32_t number = 0; number < MAX_RESIDENT_GRIDS; number++)
        if (grids[number] && grids[number]->device == device)
            grids[number]->is_frozen = frozen;
    start_waiting_blocks();
}

void grids_discount(uint64_t paused_ns)
{
    for (uint32_t number = 0; number < MAX_RESIDENT_GRIDS; number++)
        if (grids[number])
            grids[number]->started_ns += paused_ns;
}

uint64_t grids_oldest_run_ns(int device, uint64_t now)
{
    uint64_t oldest = now;
    for (uint32_t number = 0; number < MAX_RESIDENT_GRIDS; number++)
        if (grids[number] && grids[number]->device == device)
            oldest = smaller(oldest, grids[number]->started_ns);
    return now - oldest;
}
