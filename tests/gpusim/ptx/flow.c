/* What can be worked out from a function's flow of control before it runs. */
#include "ptx/parser.h"

#include <stdlib.h>

enum { RECURSION_BYTES = 16384 };

struct basic_block {
    uint32_t first, end, visit;
};

struct graph {
    struct module *module;
    const struct function *function;
    struct basic_block *blocks;
    uint32_t *block_of; /* by instruction, from the function's first */
    uint32_t *path;
    uint32_t block_count, path_length, visits, next_rank;
};

static uint32_t block_at(const struct graph *graph, uint32_t instruction)
{
    return graph->block_of[instruction - graph->function->first];
}

static bool ends_block(const struct instruction *in)
{
    return in->flow == FLOW_BRANCH || in->flow == FLOW_TABLE || in->flow == FLOW_LEAVE;
}

static void find_blocks(struct graph *graph)
{
    uint32_t first = graph->function->first, size = graph->function->end - first;
    bool *begins = allocate(size + 1, sizeof *begins);
    for (uint32_t i = 0; i < size; i++) {
        const struct instruction *in = &graph->module->code[first + i];
        begins[i + 1] |= ends_block(in);
        if (in->flow == FLOW_BRANCH)
            begins[in->target - first] = true;
        for (uint32_t entry = 0; entry < in->table_size; entry++)
            begins[in->table[entry] - first] = true;
    }
    graph->block_of = allocate(size, sizeof *graph->block_of);
    graph->blocks = allocate(size, sizeof *graph->blocks);
    for (uint32_t i = 0; i < size; i++) {
        if (i == 0 || begins[i])
            graph->blocks[graph->block_count++].first = first + i;
        graph->blocks[graph->block_count - 1].end = first + i + 1;
        graph->block_of[i] = graph->block_count - 1;
    }
    free(begins);
}

/* The block that `block` can go to in its `way`th way, or false past the last. */
static bool successor(const struct graph *graph, uint32_t block, uint32_t way, uint32_t *next)
{
    const struct instruction *last = &graph->module->code[graph->blocks[block].end - 1];
    uint32_t jumps = last->flow == FLOW_BRANCH ? 1 : last->table_size;
    if (way < jumps) {
        *next = block_at(graph, last->table ? last->table[way] : last->target);
        return true;
    }
    *next = block + 1;
    return way == jumps && (!ends_block(last) || last->guard != PREDICATE_TRUE);
}

/* Bourdoncle's weak topological order, built from the back: a join ranks after both of its arms,
 * and what follows a loop ranks after the whole loop, however the compiler laid them out. */
static uint32_t rank_from(struct graph *graph, uint32_t index)
{
    struct basic_block *block = &graph->blocks[index];
    uint32_t head = block->visit = ++graph->visits, next;
    bool in_loop = false;
    graph->path[graph->path_length++] = index;
    for (uint32_t way = 0; successor(graph, index, way, &next); way++) {
        uint32_t reached = graph->blocks[next].visit;
        if (reached == 0)
            reached = rank_from(graph, next);
        if (reached <= head) {
            head = reached;
            in_loop = true;
        }
    }
    if (head != block->visit)
        return head;
    block->visit = UINT32_MAX;
    while (graph->path[--graph->path_length] != index)
        graph->blocks[graph->path[graph->path_length]].visit = 0;
    /* Lanes at the top of a loop wait for those still in its body. */
    uint32_t first = block->first;
    if (in_loop)
        graph->module->code[first++].rank = --graph->next_rank;
    for (uint32_t way = 0; in_loop && successor(graph, index, way, &next); way++)
        if (graph->blocks[next].visit == 0)
            rank_from(graph, next);
    for (uint32_t i = block->end; i-- > first;)
        graph->module->code[i].rank = --graph->next_rank;
    return head;
}

struct lifetime {
    uint32_t block, last_use, home;
    bool seen, is_read, outlives_block;
};

static bool is_register(const struct instruction *in, int operand)
{
    return in->operands[operand] > SINK && !(in->predicates >> operand & 1);
}

static struct lifetime *find_lifetimes(const struct graph *graph, uint32_t register_count)
{
    struct lifetime *lives = allocate(register_count, sizeof *lives);
    for (uint32_t i = graph->function->first; i < graph->function->end; i++) {
        const struct instruction *in = &graph->module->code[i];
        for (int operand = in->count; operand-- > 0;) {
            if (!is_register(in, operand))
                continue;
            struct lifetime *life = &lives[in->operands[operand]];
            bool reads = operand >= in->results;
            if (life->seen ? life->block != block_at(graph, i)
                           : reads || in->guard != PREDICATE_TRUE)
                life->outlives_block = true;
            life->seen = true;
            life->is_read |= reads;
            life->block = block_at(graph, i);
            life->last_use = i;
        }
    }
    return lives;
}

/* PTX gives nearly every value a register of its own. Reusing those that die within their basic
 * block keeps a warp's registers in the processor's cache. */
static void pack_registers(const struct graph *graph, struct function *function,
                           uint32_t register_count)
{
    struct module *module = graph->module;
    struct lifetime *lives = find_lifetimes(graph, register_count);
    uint32_t *spare = allocate(register_count, sizeof *spare), spare_count = 0;
    function->first_register = module->register_count;
    function->frame_register = lives[FRAME_REGISTER].home = module->register_count++;
    for (uint32_t i = function->first; i < function->end; i++) {
        struct instruction *in = &module->code[i];
        const struct instruction written = *in;
        for (int operand = 0; operand < in->count; operand++) {
            if (!is_register(&written, operand))
                continue;
            struct lifetime *life = &lives[written.operands[operand]];
            if (life->home == SINK && life->is_read)
                life->home = !life->outlives_block && spare_count > 0 ? spare[--spare_count]
                                                                      : module->register_count++;
            in->operands[operand] = (int32_t)life->home;
        }
        for (int operand = 0; operand < in->count; operand++) {
            if (!is_register(&written, operand))
                continue;
            struct lifetime *life = &lives[written.operands[operand]];
            if (!life->outlives_block && life->last_use == i && life->home != SINK) {
                spare[spare_count++] = life->home;
                life->home = SINK;
            }
        }
    }
    function->end_register = module->register_count;
    free(spare);
    free(lives);
}

void function_finish(struct module *module, struct function *function, uint32_t register_count)
{
    struct graph graph = { .module = module, .function = function, .next_rank = function->end };
    find_blocks(&graph);
    graph.path = allocate(graph.block_count, sizeof *graph.path);
    rank_from(&graph, 0);
    pack_registers(&graph, function, register_count);
    free(graph.path);
    free(graph.blocks);
    free(graph.block_of);
}

struct reach {
    const struct module *module;
    struct function *kernel;
    struct map shared;
    enum { UNSEEN, ENTERED, LEFT } * states;
    bool recurses;
};

static void reach_function(struct reach *reach, const struct function *function)
{
    const struct module *module = reach->module;
    struct function *kernel = reach->kernel;
    reach->recurses |= reach->states[function->index] == ENTERED;
    if (reach->states[function->index] != UNSEEN)
        return;
    reach->states[function->index] = ENTERED;
    kernel->stack_bytes += round_up(function->frame_size, function->frame_alignment);
    kernel->stack_bytes += function->frame_alignment > 16 ? function->frame_alignment : 0;
    for (uint32_t i = 0; i < function->shared_count; i++) {
        struct span variable = function->shared[i];
        bool *counted = map_insert(&reach->shared, variable.offset);
        kernel->shared_bytes += *counted ? 0 : variable.size;
        *counted = true;
        kernel->shared_begin = smaller(kernel->shared_begin, variable.offset & ~15u);
        kernel->shared_end = larger(kernel->shared_end, variable.offset + variable.size);
    }
    for (uint32_t i = function->first; i < function->end; i++) {
        const struct instruction *in = &module->code[i];
        if (in->flow != FLOW_CALL)
            continue;
        const struct function *callee = in->call->callee;
        if (callee && !callee->is_defined)
            die("PTX line %u: the function %s is not implemented", in->line, callee->name);
        if (callee)
            reach_function(reach, callee);
        for (uint32_t other = 0; !callee && other < module->function_count; other++)
            if (!module->functions[other]->is_kernel)
                reach_function(reach, module->functions[other]);
    }
    reach->states[function->index] = LEFT;
}

void kernel_measure(const struct module *module, struct function *kernel)
{
    struct reach reach = { .module = module, .kernel = kernel, .shared.value_size = sizeof(bool) };
    reach.states = allocate(module->function_count, sizeof *reach.states);
    kernel->shared_begin = DYNAMIC_SHARED_BASE;
    reach_function(&reach, kernel);
    kernel->shared_begin = smaller(kernel->shared_begin, kernel->shared_end);
    kernel->local_bytes = kernel->stack_bytes;
    kernel->stack_bytes += reach.recurses ? RECURSION_BYTES : 0;
    map_clear(&reach.shared, NULL);
    free(reach.states);
}
