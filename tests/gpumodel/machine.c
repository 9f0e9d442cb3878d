/* Issues instructions in the order of virtual time. */
#include "machine.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "fail.h"
#include "path.h"
#include "trace.h"

enum { INSTRUCTIONS_OF_LINE = 8, FIRST_PARAMETER = 0x210 };

struct machine gpu;

/* The warps that are not at a barrier, as a heap. Of two that are ready at once, the one that has
 * waited longer goes first. */
static struct turn {
    int64_t time;
    uint64_t order;
    struct warp *warp;
} * turns;
static size_t turn_count;

static bool precedes(struct turn one, struct turn other)
{
    return one.time != other.time ? one.time < other.time : one.order < other.order;
}

void schedule(struct warp *warp)
{
    static uint64_t order;
    struct turn turn = { warp->ready_at, order++, warp };
    size_t at = turn_count++;
    for (; at && precedes(turn, turns[(at - 1) / 2]); at = (at - 1) / 2)
        turns[at] = turns[(at - 1) / 2];
    turns[at] = turn;
}

static struct warp *take_earliest(void)
{
    struct warp *earliest = turns->warp;
    struct turn last = turns[--turn_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < turn_count; at = child) {
        child += child + 1 < turn_count && precedes(turns[child + 1], turns[child]);
        if (!precedes(turns[child], last))
            break;
        turns[at] = turns[child];
    }
    turns[at] = last;
    return earliest;
}

void fail_at(const struct warp *warp, const struct instruction *in, const char *what)
{
    fail("%s, in block %u, warp %u of %s, at 0x%zx: %s (%s)", what, warp->block->number,
         warp->number, gpu.kernel->name, (size_t)(in - gpu.kernel->code) * INSTRUCTION_BYTES,
         in->text, in->source);
}

static uint32_t lines_of_code(void)
{
    return gpu.kernel->length / INSTRUCTIONS_OF_LINE + 1;
}

static void evict_oldest_line(struct block *block)
{
    uint32_t oldest = 0;
    for (uint32_t line = 0; line < lines_of_code(); line++)
        if (block->line_used[line] - 1 < block->line_used[oldest] - 1) /* 0 wraps to the newest */
            oldest = line;
    block->line_used[oldest] = 0;
    block->lines_held--;
}

static void fetch(struct warp *warp)
{
    struct block *block = warp->block;
    uint32_t line = warp->pc / INSTRUCTIONS_OF_LINE;
    if (line != warp->line) {
        if (!block->line_used[line]) {
            stall_until(warp,
                        warp->jumped ? gpu.now + CODE_MISS : warp->line_came_at + CODE_NEXT_LINE,
                        FOR_fetch);
            if (++block->lines_held > CODE_CACHE_LINES)
                evict_oldest_line(block);
        }
        block->line_used[line] = ++block->uses;
        warp->line = line;
        warp->line_came_at = warp->ready_at;
    }
    warp->jumped = false;
}

static void await_scoreboards(struct warp *warp, const struct instruction *in)
{
    struct result last = { 0 };
    for (int at = 0; at < SCOREBOARDS; at++)
        if (in->awaited_scoreboards >> at & 1 && warp->scoreboards[at].at > last.at)
            last = warp->scoreboards[at];
    stall_until(warp, last.at, last.cause);
}

static void hold_scoreboard(struct warp *warp, int scoreboard, struct result result)
{
    if (scoreboard < SCOREBOARDS && result.at > warp->scoreboards[scoreboard].at)
        warp->scoreboards[scoreboard] = result;
}

static void execute(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    if (in->is_uniform)
        lanes &= -lanes;
    if (in->opcode->for_warp) {
        in->opcode->for_warp(warp, in, lanes);
        return;
    }
    int rounding = HAS(RM) ? FE_DOWNWARD : HAS(RP) ? FE_UPWARD : HAS(RZ) ? FE_TOWARDZERO : -1;
    if (rounding >= 0 && fesetround(rounding))
        fail("cannot set the rounding mode");
    EACH_LANE(lane, lanes)
        in->opcode->for_lane(warp, in, lane);
    if (rounding >= 0 && fesetround(FE_TONEAREST))
        fail("cannot set the rounding mode");
    if (in->opcode->pipe == SLOW)
        result_takes(warp, SLOW_MATH, FOR_math);
}

static void step(struct warp *warp)
{
    if (warp->pc >= gpu.kernel->length)
        fail("a warp of %s has jumped out of its code", gpu.kernel->name);
    const struct instruction *in = &gpu.kernel->code[warp->pc];
    int64_t *scheduler_free_at = &warp->block->scheduler_free_at[warp->number % SCHEDULERS];
    fetch(warp);
    await_scoreboards(warp, in);
    stall_until(warp, *scheduler_free_at, FOR_scheduler);
    if (warp->ready_at > gpu.now)
        return;
    if (!in->opcode)
        fail_at(warp, in, "the model does not know this instruction");

    /* Most pipes have 16 lanes. The compiler gives a stall of 1 where the next pipe is another. */
    bool is_quick = in->opcode->pipe == FULL_RATE || in->is_uniform || in->stall < 2;
    *scheduler_free_at = gpu.now + (is_quick ? 1 : 2);
    uint32_t lanes = lanes_where(warp, &in->guard, warp->active);
    gpu.instructions++;
    path_count_instruction(warp);
    trace_instruction(warp, in, lanes);
    memset(warp->stalls, 0, sizeof warp->stalls);

    warp->pc++;
    warp->result = (struct result){ gpu.now + SHORT_RESULT, FOR_math };
    stall(warp, later(in->stall, 1), FOR_issue);
    if (lanes)
        execute(warp, in, lanes);
    hold_scoreboard(warp, in->result_scoreboard, warp->result);
    hold_scoreboard(warp, in->operand_scoreboard,
                    (struct result){ gpu.now + OPERAND_READ, FOR_operand });
}

static void end_kernel(void)
{
    for (struct block *block = gpu.blocks; block < gpu.blocks + gpu.block_count; block++) {
        if (block->live_warps)
            fail("block %u of %s waits at a barrier for ever", block->number, gpu.kernel->name);
        for (uint32_t at = 0; at < gpu.warps_of_block; at++)
            free(block->warps[at].local);
        free(block->warps);
        free(block->line_used);
    }
    free(gpu.blocks);
    free(turns);
    path_forget_warps();
    gpu.kernel = NULL;
}

void run_until(int64_t time)
{
    gpu.host_writer = NULL;
    while (turn_count && turns->time < time) {
        struct warp *warp = take_earliest();
        gpu.now = warp->ready_at;
        step(warp);
        if (warp->live && !warp->at_barrier)
            schedule(warp);
        if (gpu.host_writer)
            return;
    }
    if (turn_count)
        gpu.now = later(gpu.now, time);
    else if (gpu.kernel)
        end_kernel();
}

static void write_launch_bank(uint32_t threads, uint32_t shared_bytes, void **arguments)
{
    const uint32_t facts[] = {
        threads,      1,           1,           gpu.block_count, 1, 1, 0, SHARED_WINDOW, 0,
        LOCAL_WINDOW, LOCAL_BYTES, shared_bytes
    };
    memcpy(gpu.launch_bank, facts, sizeof facts);
    for (int at = 0; at < MOST_PARAMETERS && gpu.kernel->parameters[at].size; at++)
        memcpy(gpu.launch_bank + FIRST_PARAMETER + gpu.kernel->parameters[at].offset, arguments[at],
               gpu.kernel->parameters[at].size);
}

void launch(const struct kernel *kernel, uint32_t blocks, uint32_t threads, uint32_t shared_bytes,
            void **arguments)
{
    if (gpu.kernel)
        fail("%s was launched while %s runs", kernel->name, gpu.kernel->name);
    gpu.kernel = kernel;
    gpu.block_count = blocks;
    gpu.warps_of_block = (threads + LANES - 1) / LANES;
    gpu.blocks = allocate(blocks, sizeof *gpu.blocks);
    turns = allocate(blocks * gpu.warps_of_block, sizeof *turns);
    write_launch_bank(threads, shared_bytes, arguments);
    for (struct block *block = gpu.blocks; block < gpu.blocks + blocks; block++) {
        block->number = block - gpu.blocks;
        block->live_warps = gpu.warps_of_block;
        block->warps = allocate(gpu.warps_of_block, sizeof *block->warps);
        block->line_used = allocate(lines_of_code(), sizeof *block->line_used);
        memset(block->shared, 0xa5, sizeof block->shared); /* A kernel cannot count on zeros. */
        for (uint32_t at = 0; at < gpu.warps_of_block; at++) {
            struct warp *warp = &block->warps[at];
            uint32_t left = threads - at * LANES;
            warp->block = block;
            warp->number = at;
            warp->live = warp->active = left < LANES ? (1u << left) - 1 : UINT32_MAX;
            warp->line = UINT32_MAX;
            warp->ready_at = gpu.now + RELAUNCH;
            schedule(warp);
        }
    }
}
