#include "top/graph.h"

#include <math.h>
#include <stdlib.h>

#include "text.h"

/* A link that is still to become a row. */
struct branch {
    uint32_t link, depth;
    uint64_t rails;
};

struct builder {
    const struct sample *sample;
    struct graph graph;
    uint32_t *next_input, *next_output; /* for each link */
    uint32_t *unplaced_feeders;         /* for each actor */
    struct branch *stack;
    size_t stacked;
};

static uint32_t pipeline_of(struct node *nodes, uint32_t actor)
{
    while (nodes[actor].pipeline != actor)
        actor = nodes[actor].pipeline = nodes[nodes[actor].pipeline].pipeline;
    return actor;
}

static void add_link(struct builder *builder, uint32_t index)
{
    const struct sample *sample = builder->sample;
    const rk_link_stats *link = &sample->links[index];
    struct node *nodes = builder->graph.nodes;
    bool from_actor = link->from < sample->runtime.actors;
    bool to_actor = link->to < sample->runtime.actors;
    if (from_actor) {
        struct node *from = &nodes[link->from];
        builder->next_output[index] = from->first_output;
        from->first_output = index;
        from->output_fill = fmax(from->output_fill, sample->fills[index]);
    }
    if (to_actor) {
        struct node *to = &nodes[link->to];
        builder->next_input[index] = to->first_input;
        to->first_input = index;
        to->input_fill = fmax(to->input_fill, sample->fills[index]);
        to->inputs++;
    }
    if (from_actor && to_actor) {
        builder->unplaced_feeders[link->to]++;
        uint32_t joined = pipeline_of(nodes, link->from);
        nodes[pipeline_of(nodes, link->to)].pipeline = joined;
    }
}

static void add_row(struct builder *builder, enum row_kind kind, uint32_t actor, struct branch at)
{
    struct row row = { kind, actor, at.link, at.depth, at.rails };
    int width = 2 * (int)at.depth + 2 + (int)terminal_width(row_name(&row, builder->sample));
    builder->graph.rows[builder->graph.row_count++] = row;
    if (width > builder->graph.widest)
        builder->graph.widest = width;
}

static uint64_t rail_at(uint32_t depth)
{
    return depth >= 1 && depth <= 64 ? UINT64_C(1) << (depth - 1) : 0;
}

static void place_actor(struct builder *builder, uint32_t actor, uint32_t depth, uint64_t rails)
{
    const struct sample *sample = builder->sample;
    struct node *node = &builder->graph.nodes[actor];
    bool has_sender = false;
    for (uint32_t link = node->first_input; link != NONE; link = builder->next_input[link])
        if (sample->links[link].from >= sample->runtime.actors) {
            add_row(builder, ROW_SENDER, actor,
                    (struct branch){ link, depth, rails | rail_at(depth) });
            has_sender = true;
        }
    depth += depth == 0 && has_sender;
    node->row = (uint32_t)builder->graph.row_count;
    add_row(builder, ROW_ACTOR, actor, (struct branch){ NONE, depth, rails });

    /* Stacked from the top down, so that the first link comes off first. */
    for (uint32_t link = node->first_output; link != NONE; link = builder->next_output[link])
        builder->stacked++;
    struct branch *slot = builder->stack + builder->stacked;
    for (uint32_t link = node->first_output; link != NONE; link = builder->next_output[link]) {
        uint64_t own_rail = builder->next_output[link] == NONE ? 0 : rail_at(depth + 1);
        *--slot = (struct branch){ link, depth + 1, rails | own_rail };
    }
}

static void place_tree(struct builder *builder, uint32_t root)
{
    place_actor(builder, root, 0, 0);
    while (builder->stacked) {
        struct branch branch = builder->stack[--builder->stacked];
        const rk_link_stats *link = &builder->sample->links[branch.link];
        if (link->to >= builder->sample->runtime.actors)
            add_row(builder, ROW_RECEIVER, link->from, branch);
        else if (--builder->unplaced_feeders[link->to] ||
                 builder->graph.nodes[link->to].row != NONE)
            add_row(builder, ROW_JOIN, link->to, branch);
        else
            place_actor(builder, link->to, branch.depth, branch.rails);
    }
}

/* Actors that are over go to the end. Only a damaged file has a cycle, whose actors come last. */
static void place_trees(struct builder *builder)
{
    enum { LIVE_ROOTS, OTHER_ROOTS, THE_REST };
    const struct sample *sample = builder->sample;
    for (int pass = LIVE_ROOTS; pass <= THE_REST; pass++)
        for (uint32_t at = 0; at < sample->runtime.actors; at++) {
            int due = builder->unplaced_feeders[at]        ? THE_REST
                      : actor_is_over(&sample->actors[at]) ? OTHER_ROOTS
                                                           : LIVE_ROOTS;
            if (due <= pass && builder->graph.nodes[at].row == NONE)
                place_tree(builder, at);
        }
}

static void *array_of(size_t count, size_t size)
{
    return must_have(calloc(count + 1, size));
}

struct graph graph_of(const struct sample *sample)
{
    size_t actors = sample->runtime.actors, links = sample->runtime.links;
    struct builder builder = { .sample = sample,
                               .graph.rows = array_of(actors + links, sizeof(struct row)),
                               .graph.nodes = array_of(actors, sizeof(struct node)),
                               .next_input = array_of(links, sizeof(uint32_t)),
                               .next_output = array_of(links, sizeof(uint32_t)),
                               .unplaced_feeders = array_of(actors, sizeof(uint32_t)),
                               .stack = array_of(links, sizeof(struct branch)) };
    struct node *nodes = builder.graph.nodes;
    for (uint32_t at = 0; at < actors; at++)
        nodes[at] = (struct node){ NONE, NONE, 0, NAN, NAN, at, NONE };
    for (uint32_t at = (uint32_t)links; at-- > 0;) /* the lists grow at their heads */
        add_link(&builder, at);
    for (uint32_t at = 0; at < actors; at++)
        nodes[at].pipeline = pipeline_of(nodes, at);
    place_trees(&builder);
    free(builder.next_input);
    free(builder.next_output);
    free(builder.unplaced_feeders);
    free(builder.stack);
    return builder.graph;
}

void graph_free(struct graph *graph)
{
    free(graph->rows);
    free(graph->nodes);
    *graph = (struct graph){ 0 };
}

const char *row_name(const struct row *row, const struct sample *sample)
{
    if (row->kind == ROW_ACTOR || row->kind == ROW_JOIN)
        return sample->actors[row->actor].name;
    const char *name = sample->links[row->link].name;
    return name[0] ? name : row->kind == ROW_SENDER ? "sender" : "receiver";
}
