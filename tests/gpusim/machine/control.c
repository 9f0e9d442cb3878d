/* Calls, returns, exits, jump tables, traps and sleeps. Each function has registers of its own, and
 * a frame of local memory that also holds its parameters. */
#include "machine/machine.h"
#include "ptx/syntax.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CALL_DEPTH = 1024 };

uint8_t *warp_stack(struct warp *warp, uint32_t lane)
{
    size_t size = warp->block->grid->kernel->stack_bytes;
    if (warp->stack_is_fresh) {
        fill_with_garbage(&machine.random, warp->stacks, size * WARP_SIZE);
        warp->stack_is_fresh = false;
    }
    return warp->stacks + lane * size;
}

static uint64_t *save_registers(const struct warp *warp, uint32_t lane,
                                const struct function *function)
{
    uint64_t *saved = allocate(function->end_register - function->first_register +
                                   function->end_predicate - function->first_predicate,
                               sizeof *saved);
    uint64_t *next = saved;
    for (uint32_t i = function->first_register; i < function->end_register; i++)
        *next++ = row(warp, (int32_t)i)[lane];
    for (uint32_t i = function->first_predicate; i < function->end_predicate; i++)
        *next++ = warp->predicates[i];
    return saved;
}

static void restore_registers(struct warp *warp, uint32_t lane, const struct frame *frame)
{
    const struct function *function = frame->callee;
    const uint64_t *next = frame->saved;
    for (uint32_t i = function->first_register; i < function->end_register; i++)
        row(warp, (int32_t)i)[lane] = *next++;
    for (uint32_t i = function->first_predicate; i < function->end_predicate; i++)
        set_predicate(warp, (int32_t)i, 1u << lane, *next++);
    free(frame->saved);
}

static const struct function *find_callee(const struct warp *warp, uint32_t lane,
                                          const struct instruction *in)
{
    const struct module *module = in->call->caller->module;
    if (in->call->callee)
        return in->call->callee;
    uint64_t index = row(warp, in->operands[0])[lane] - FUNCTION_WINDOW;
    if (index >= module->function_count)
        return NULL;
    const struct function *callee = module->functions[index];
    return callee->is_defined && !callee->is_kernel ? callee : NULL;
}

static void push_frame(struct warp *warp, uint32_t lane, struct frame frame)
{
    uint32_t depth = warp->depth[lane]++;
    if (depth == warp->frame_capacity) {
        warp->frame_capacity = larger(4, 2 * depth);
        warp->frames = reallocate(warp->frames, warp->frame_capacity, sizeof *warp->frames);
    }
    for (uint32_t outer = 0; outer < depth && !frame.saved; outer++)
        if (warp->frames[outer][lane].callee == frame.callee)
            frame.saved = save_registers(warp, lane, frame.callee);
    warp->frames[depth][lane] = frame;
}

static void run_call(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    const struct call_site *call = in->call;
    FOR_LANES(lane, lanes) {
        const struct function *callee = find_callee(warp, lane, in);
        if (!callee || callee->parameter_count != call->argument_count) {
            raise_error(warp, lane, in, CUDA_ERROR_INVALID_PC, "a call to no such function");
            return;
        }
        uint64_t outer = row(warp, (int32_t)call->caller->frame_register)[lane];
        uint64_t inner = round_up(outer + call->caller->frame_size, callee->frame_alignment);
        if (inner + callee->frame_size > warp->block->grid->kernel->stack_bytes ||
            warp->depth[lane] == MAX_CALL_DEPTH) {
            raise_error(warp, lane, in, CUDA_ERROR_ILLEGAL_ADDRESS, "stack overflow");
            return;
        }
        uint8_t *stack = warp_stack(warp, lane);
        for (uint32_t i = 0; i < call->argument_count; i++)
            memcpy(stack + inner + callee->parameters[i].offset,
                   stack + outer + call->arguments[i].offset,
                   smaller(callee->parameters[i].size, call->arguments[i].size));
        push_frame(warp, lane, (struct frame){ in, callee, NULL });
        row(warp, (int32_t)callee->frame_register)[lane] = inner;
        warp_continue(warp, 1u << lane, callee->module->code + callee->first);
    }
}

static void run_return(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    (void)in;
    FOR_LANES(lane, lanes) {
        const struct frame *frame = &warp->frames[--warp->depth[lane]][lane];
        const struct call_site *call = frame->call->call;
        uint64_t inner = row(warp, (int32_t)frame->callee->frame_register)[lane];
        if (frame->saved)
            restore_registers(warp, lane, frame);
        uint64_t outer = row(warp, (int32_t)call->caller->frame_register)[lane];
        uint8_t *stack = warp_stack(warp, lane);
        memcpy(stack + outer + call->result.offset, stack + inner + frame->callee->result.offset,
               smaller(call->result.size, frame->callee->result.size));
        warp_continue(warp, 1u << lane, frame->call + 1);
    }
}

void warp_drop_frames(struct warp *warp, uint32_t lanes)
{
    FOR_LANES(lane, lanes)
        while (warp->depth[lane] > 0)
            free(warp->frames[--warp->depth[lane]][lane].saved);
}

static void run_exit(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    (void)in;
    warp_drop_frames(warp, lanes);
    warp->live &= ~lanes;
    warp->block->live_threads -= __builtin_popcount(lanes);
    collectives_retry(warp);
    barriers_retry(warp->block);
}

static void run_table_branch(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    const struct instruction *code = warp->block->grid->kernel->module->code;
    FOR_LANES(lane, lanes) {
        uint32_t entry = row(warp, in->operands[0])[lane];
        if (entry < in->table_size)
            warp_continue(warp, 1u << lane, code + in->table[entry]);
        else
            raise_error(warp, lane, in, CUDA_ERROR_INVALID_PC, "no branch target %u", entry);
    }
}

static void run_trap(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    raise_error(warp, __builtin_ctz(lanes), in, CUDA_ERROR_LAUNCH_FAILED, "trap");
}

/* A sleep may be as short as nothing. */
static void run_sleep(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    (void)in, (void)lanes;
    warp_waited(warp);
}

void decode_call(struct instruction *in, struct token name)
{
    if (token_is(name, "vprintf") && in->call->argument_count == 2) {
        in->run = run_printf;
    } else if (token_is(name, "__assertfail") && in->call->argument_count == 5) {
        in->run = run_assert_fail;
    } else {
        in->run = run_call;
        in->flow = FLOW_CALL;
    }
}

void decode_table_branch(struct instruction *in)
{
    in->run = run_table_branch;
    in->flow = FLOW_TABLE;
}

void decode_return(struct instruction *in, bool from_kernel)
{
    in->run = from_kernel ? run_exit : run_return;
    in->flow = FLOW_LEAVE;
}

bool decode_control(struct instruction *in, struct syntax *syntax)
{
    if (opcode_among(syntax, "trap brkpt") >= 0) {
        in->run = run_trap;
        in->flow = FLOW_LEAVE;
        return true;
    }
    in->run = run_sleep;
    return opcode_is(syntax, "nanosleep") && take_type(syntax) == TYPE_U32;
}
