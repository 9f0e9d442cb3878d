#include "plan.h"

#include "support/support.h"

/* Wide teams hold their blocks, and a small GPU must have some left for the rest. */
enum { MOST_WIDE_BLOCKS = 6 };

static const struct kind kinds[] = {
    { "lane_map", 1, 1, false, false },
    { "lane_fan", MOST_OUTPUTS, 1, false, false },
    { "lane_fold", 1, 1, true, false },
    { "lane_unfold", MOST_OUTPUTS, 1, true, false },
    { "team_fan", MOST_OUTPUTS, 1, false, true },
    { "team_unfold", MOST_OUTPUTS, 1, true, true },
    { "wide_unfold", MOST_OUTPUTS, 2, true, true },
};
enum { LANE_KINDS = 4 };

struct maker {
    struct plan *plan;
    uint64_t random;
    uint32_t most_messages, wide_blocks;
    bool tight; /* every ring is as small as it may be */
};

static uint32_t below(struct maker *maker, uint32_t bound)
{
    return (uint32_t)random_below(&maker->random, bound);
}

static bool one_in(struct maker *maker, uint32_t chances)
{
    return below(maker, chances) == 0;
}

static uint32_t pick_capacity(struct maker *maker, uint32_t least)
{
    if (maker->tight || one_in(maker, 5))
        return least;
    return one_in(maker, 3) ? 0 : least + below(maker, one_in(maker, 2) ? 6 : 100);
}

static uint32_t pick_key_count(struct maker *maker)
{
    return 1 + below(maker, one_in(maker, 3) ? 3 : KEY_COUNT);
}

static uint32_t pick_burst(struct maker *maker)
{
    return one_in(maker, 2) ? 0 : 1 + below(maker, one_in(maker, 2) ? 8 : 300);
}

static uint32_t pick_item_port(struct maker *maker)
{
    return one_in(maker, 3) ? SECOND_ITEM_PORT : 0;
}

static uint32_t pick_output_port(struct maker *maker, int node)
{
    return maker->plan->nodes[node].how.brief_one_in && one_in(maker, 2) ? BRIEF_PORT : 0;
}

static void pick_rule(struct maker *maker, struct node *node)
{
    rule *how = &node->how;
    how->salt = below(maker, UINT32_MAX);
    how->most = 1 + below(maker, node->kind->max_outputs);
    how->least = one_in(maker, 2) ? 1 : 0;
    how->new_keys = one_in(maker, 3) ? pick_key_count(maker) : 0;
    how->fail_one_in = one_in(maker, 4) ? 4 + below(maker, 20) : 0;
    how->brief_one_in = one_in(maker, 3) ? 2 + below(maker, 3) : 0;
    how->flushes = node->kind->stateful && one_in(maker, 2);
}

static void add_source(struct maker *maker, int node)
{
    struct source *source = &maker->plan->sources[maker->plan->source_count++];
    source->node = node;
    source->port = one_in(maker, 5) ? BRIEF_PORT : pick_item_port(maker);
    source->capacity = pick_capacity(maker, 1);
    source->messages = one_in(maker, 12) ? below(maker, 3) : 1 + below(maker, maker->most_messages);
    source->keys = pick_key_count(maker);
    source->burst = pick_burst(maker);
    source->labelled = !source->burst && one_in(maker, 2);
    source->completions = one_in(maker, 3);
    source->slow = one_in(maker, 5);
}

static void add_edge(struct maker *maker, int from, int to)
{
    struct plan *plan = maker->plan;
    struct edge edge = { .from = from, .to = to, .from_port = pick_output_port(maker, from) };
    edge.to_port = edge.from_port ? BRIEF_PORT : pick_item_port(maker);
    edge.capacity = pick_capacity(maker, plan->nodes[from].kind->max_outputs);
    for (const struct edge *other = plan->edges; other < plan->edges + plan->edge_count; other++)
        if (other->from == from && other->to == to && other->to_port == edge.to_port)
            return;
    plan->edges[plan->edge_count++] = edge;
}

/* An ordered node takes one feed of one shard. */
static void add_feeds(struct maker *maker, int to)
{
    struct plan *plan = maker->plan;
    int from = to ? to - 1 - (int)below(maker, to > 1 ? 2 : 1) : 0;
    bool ordered = keeps_order(&plan->nodes[to]);
    if (!to || one_in(maker, 8) || (ordered && plan->nodes[from].shards > 1))
        add_source(maker, to);
    else
        add_edge(maker, from, to);
    if (ordered)
        return;
    for (int more = 0; to && more < 2 && one_in(maker, 2); more++)
        add_edge(maker, (int)below(maker, (uint32_t)to), to);
    if (one_in(maker, to ? 8 : 3))
        add_source(maker, to);
}

static void add_node(struct maker *maker, bool mixed)
{
    static const rk_spread spreads[] = { RK_SPREAD_HASH, RK_SPREAD_MODULO, RK_SPREAD_EVENLY,
                                         RK_SPREAD_ORDERED, RK_SPREAD_ORDERED };
    struct node *node = &maker->plan->nodes[maker->plan->node_count];
    node->kind = &kinds[below(maker, one_in(maker, 2) ? LANE_KINDS : COUNT_OF(kinds))];
    node->shards = one_in(maker, 2) ? 1 : 2 + below(maker, 3);
    if (node->kind->blocks > 1) {
        maker->wide_blocks += node->kind->blocks * node->shards;
        if (maker->wide_blocks > MOST_WIDE_BLOCKS)
            node->kind--;
    }
    node->spread = spreads[below(maker, node->kind->stateful ? 2 : COUNT_OF(spreads))];
    node->on_cpu = one_in(maker, 2) && mixed;
    pick_rule(maker, node);

    struct plan *plan = maker->plan;
    int edges = plan->edge_count, sources = plan->source_count;
    add_feeds(maker, plan->node_count++);
    node->steered =
        plan->edge_count == edges && plan->source_count == sources + 1 && one_in(maker, 2);
}

static void add_sink(struct maker *maker, int node, int replies_to)
{
    struct sink *sink = &maker->plan->sinks[maker->plan->sink_count++];
    sink->node = node;
    sink->replies_to = replies_to;
    sink->port = pick_output_port(maker, node);
    sink->capacity = pick_capacity(maker, maker->plan->nodes[node].kind->max_outputs);
    sink->burst = pick_burst(maker);
    sink->slow = one_in(maker, 4);
}

static void add_sinks(struct maker *maker, int node)
{
    const struct plan *plan = maker->plan;
    bool is_read = false;
    for (int at = 0; at < plan->edge_count; at++)
        is_read |= plan->edges[at].from == node;
    if (node == plan->node_count - 1 || (is_read ? one_in(maker, 3) : !one_in(maker, 8)))
        add_sink(maker, node, NO_SOURCE);
    if (one_in(maker, 8))
        add_sink(maker, node, NO_SOURCE);
    int source = (int)below(maker, (uint32_t)plan->source_count);
    if (one_in(maker, 3) && count_paths(plan, source, node))
        add_sink(maker, node, source);
}

void make_plan(struct plan *plan, uint64_t seed, uint32_t most_messages, bool mixed)
{
    struct maker maker = { .plan = plan, .random = seed, .most_messages = most_messages };
    *plan = (struct plan){ .seed = seed, .flood = 2 * most_messages };
    plan->workers = 1 + below(&maker, 4);
    plan->residency = (rk_residency)(one_in(&maker, 2) ? RK_LEASED : below(&maker, 3));
    plan->lease_ns = one_in(&maker, 2) ? (1 + below(&maker, 10)) * MILLISECOND : 0;
    plan->spin_ns = one_in(&maker, 2) ? 1 : 0; /* 1 makes every wait sleep */
    plan->meddles = one_in(&maker, 3);
    maker.tight = one_in(&maker, 5);
    for (uint32_t left = 2 + below(&maker, MOST_NODES - 1); left; left--)
        add_node(&maker, mixed);
    for (int node = 0; node < plan->node_count; node++)
        add_sinks(&maker, node);
}

uint32_t count_paths(const struct plan *plan, int source, int node)
{
    uint32_t paths = plan->sources[source].node == node;
    for (const struct edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++)
        if (edge->to == node)
            paths += count_paths(plan, source, edge->from);
    return paths;
}

static void print_node(FILE *file, int index, const struct node *node)
{
    static const char *const spreads[] = { "", "hash", "modulo", "evenly", "ordered" };
    const rule *how = &node->how;
    fprintf(file,
            "  node %d: %s x%u %s%s, outputs %u..%u, new keys %u, fails 1/%u, briefs 1/%u%s%s%s\n",
            index, node->kind->type, node->shards, spreads[node->spread],
            node->on_cpu ? " on the CPU" : "", how->least, how->most, how->new_keys,
            how->fail_one_in, how->brief_one_in, how->chained ? ", chained" : "",
            how->flushes ? ", flushes" : "", node->steered ? ", steered" : "");
}

void print_plan(FILE *file, const struct plan *plan)
{
    fprintf(file, "seed %llu: %u workers, residency %d, lease %lld ns, spin %lld ns%s\n",
            (unsigned long long)plan->seed, plan->workers, (int)plan->residency,
            (long long)plan->lease_ns, (long long)plan->spin_ns, plan->meddles ? ", meddles" : "");
    for (int at = 0; at < plan->node_count; at++)
        print_node(file, at, &plan->nodes[at]);
    for (const struct edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++)
        fprintf(file, "  edge %d:%u -> %d:%u, capacity %u\n", edge->from, edge->from_port, edge->to,
                edge->to_port, edge->capacity);
    for (int at = 0; at < plan->source_count; at++) {
        const struct source *source = &plan->sources[at];
        fprintf(file, "  source %d -> %d:%u, capacity %u, %u messages, %u keys, bursts %u%s%s%s\n",
                at, source->node, source->port, source->capacity, source->messages, source->keys,
                source->burst, source->labelled ? ", labelled" : "",
                source->completions ? ", completions" : "", source->slow ? ", slow" : "");
    }
    for (int at = 0; at < plan->sink_count; at++) {
        const struct sink *sink = &plan->sinks[at];
        fprintf(file, "  sink %d <- %d:%u, capacity %u, bursts %u, replies to %d%s\n", at,
                sink->node, sink->port, sink->capacity, sink->burst, sink->replies_to,
                sink->slow ? ", slow" : "");
    }
}
