#include "plan.h"

#include "support/payload.h"

static const struct kind lane_map = { "lane_map", 1, false };
static const struct kind team_fan = { "team_fan", MOST_COPIES, false };
static const struct kind lane_fold = { "lane_fold", MOST_COPIES + 1, true };
static const struct kind team_fold = { "team_fold", MOST_COPIES + 1, true };
static const struct kind wide_fold = { "wide_fold", MOST_COPIES + 1, true };

struct maker {
    struct plan *plan;
    uint64_t random;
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
    if (maker->tight || one_in(maker, 6))
        return least;
    return one_in(maker, 8) ? 0 : least + below(maker, one_in(maker, 2) ? 6 : 40);
}

static void add_source(struct maker *maker, int node)
{
    struct source *source = &maker->plan->sources[maker->plan->source_count++];
    source->node = node;
    source->manner = (enum manner)below(maker, BURSTS + 1);
    source->capacity = pick_capacity(maker, 1);
    source->holds = source->manner == BURSTS && one_in(maker, 2);
}

static void add_edge(struct maker *maker, int from, int to)
{
    struct plan *plan = maker->plan;
    uint32_t capacity = pick_capacity(maker, plan->nodes[from].kind->max_outputs);
    plan->edges[plan->edge_count++] = (struct edge){ from, to, capacity };
}

static bool keeps_one_order(const struct node *node)
{
    return node->shards == 1 || node->spread == RK_SPREAD_ORDERED;
}

/* An ordered node takes one feed of one shard. Returns the number of feeds. */
static int add_feeds(struct maker *maker, int to)
{
    struct plan *plan = maker->plan;
    struct node *node = &plan->nodes[to];
    int from = to - 1 - (to > 1 && one_in(maker, 3)), feeds = 1;
    while (plan->determined && to && !keeps_one_order(&plan->nodes[from]))
        from--;
    if (to && node->spread == RK_SPREAD_ORDERED && plan->nodes[from].shards > 1)
        node->shards = 1, node->spread = RK_SPREAD_EVENLY;
    if (to)
        add_edge(maker, from, to);
    else
        add_source(maker, to);
    if (plan->determined || node->spread == RK_SPREAD_ORDERED)
        return feeds;
    if (to > 1 && one_in(maker, 2))
        feeds++, add_edge(maker, (from + 1 + (int)below(maker, (uint32_t)to - 1)) % to, to);
    for (int more = 0; more < 2 && one_in(maker, to || more ? 4 : 1); more++)
        feeds++, add_source(maker, to);
    return feeds;
}

static void pick_rule(struct maker *maker, struct node *node)
{
    rule *how = &node->how;
    how->salt = below(maker, UINT32_MAX);
    how->most = node->kind != &lane_map && one_in(maker, 3) ? MOST_COPIES : 1;
    how->least = how->most == 1 && !one_in(maker, 4);
    how->new_keys = one_in(maker, 3) ? 1 + below(maker, KEY_COUNT) : 0;
    how->fail_one_in = one_in(maker, 4) ? 4 + below(maker, 12) : 0;
    how->forget_one_in = one_in(maker, 3) ? 2 + below(maker, 8) : 0;
}

static void pick_time(struct maker *maker, struct node *node)
{
    if (!maker->plan->determined && one_in(maker, 5))
        node->timer_ns = (5 + below(maker, 20)) * MS;
    if (one_in(maker, 2))
        node->ttl_ns = node->timer_ns ? node->timer_ns : 1 + below(maker, 20);
    if (one_in(maker, 4))
        node->evict_above = 2 + below(maker, 5);
}

static void add_node(struct maker *maker, bool last)
{
    static const struct kind *const kinds[] = { &lane_fold, &lane_fold, &lane_fold, &lane_fold,
                                                &lane_fold, &team_fold, &team_fold, &wide_fold,
                                                &lane_map,  &lane_map,  &lane_map,  &team_fan };
    enum { STATEFUL_KINDS = 8, KINDS = sizeof kinds / sizeof *kinds };
    struct plan *plan = maker->plan;
    int index = plan->node_count++, sources = plan->source_count;
    struct node *node = &plan->nodes[index];
    node->kind = kinds[below(maker, last ? STATEFUL_KINDS : KINDS)];
    node->shards = node->kind == &wide_fold || one_in(maker, 2) ? 1 : 2 + below(maker, 2);
    if (node->kind->stateful)
        node->spread = one_in(maker, 2) ? RK_SPREAD_HASH : RK_SPREAD_MODULO;
    else
        node->spread = one_in(maker, 3) ? RK_SPREAD_EVENLY : RK_SPREAD_ORDERED;
    if (plan->determined && !index && !last && !keeps_one_order(node))
        node->shards = 1;
    node->on_cpu = !last && one_in(maker, 5);
    pick_rule(maker, node);
    if (node->kind->stateful)
        pick_time(maker, node);

    /* Without a diary, only a sole feed tells which params a message met. */
    bool may_steer = add_feeds(maker, index) == 1 || node->kind->stateful;
    node->steerer = may_steer && plan->source_count > sources && !one_in(maker, 3) ? sources : NONE;
}

static void write_steps(struct maker *maker, int index)
{
    struct plan *plan = maker->plan;
    struct source *source = &plan->sources[index];
    const struct node *node = &plan->nodes[source->node];
    bool labelled = source->manner == LABELLED || source->manner == LONE;
    bool ages = labelled && node->kind->stateful && !plan->determined && one_in(maker, 2);
    bool ticks = node->kind->stateful && !node->timer_ns;
    uint32_t keys = 1 + below(maker, one_in(maker, 2) ? 3 : KEY_COUNT), version = 0;
    source->step_count = (MOST_STEPS / 2 + below(maker, MOST_STEPS / 2)) /
                         (uint32_t)(plan->source_count + (source->manner == LONE));
    for (struct step *step = source->steps; step < source->steps + source->step_count; step++) {
        if (node->steerer == index && version + 1 < MOST_VERSIONS && one_in(maker, 6))
            step->role = ticks && one_in(maker, 2) ? TICK : NEW_PARAMS;
        step->version = version += step->role == NEW_PARAMS;
        step->id = value_of(next_random(&maker->random));
        step->key = below(maker, keys);
        step->tag = labelled && one_in(maker, 2) ? next_random(&maker->random) : 0;
        step->max_age_ns = ages && one_in(maker, 2) ? 1 + below(maker, 20 * MS) : 0;
    }
}

static void add_sink(struct maker *maker, int node, uint32_t port, int replies_to)
{
    struct sink *sink = &maker->plan->sinks[maker->plan->sink_count++];
    *sink = (struct sink){ .node = node, .port = port, .replies_to = replies_to };
    sink->capacity = pick_capacity(maker, maker->plan->nodes[node].kind->max_outputs);
    if (replies_to != NONE)
        return;
    sink->burst = one_in(maker, 2) ? 0 : 1 + below(maker, 16);
    sink->slow = one_in(maker, 5);
    sink->holds = sink->burst && one_in(maker, 2);
}

static void add_sinks(struct maker *maker)
{
    const struct plan *plan = maker->plan;
    for (int node = 0; node < plan->node_count; node++) {
        bool is_read = false;
        for (int at = 0; at < plan->edge_count; at++)
            is_read |= plan->edges[at].from == node;
        if (plan->nodes[node].kind->stateful)
            add_sink(maker, node, DIARY_PORT, NONE);
        if (!is_read || one_in(maker, 4))
            add_sink(maker, node, 0, NONE);
        if (one_in(maker, 10))
            add_sink(maker, node, 0, NONE);
    }
    for (int source = 0; source < plan->source_count; source++) {
        int node = plan->node_count - 1;
        while (!count_paths(plan, source, node))
            node--;
        if (plan->sources[source].manner == LONE)
            add_sink(maker, node, 0, source);
    }
}

static void pick_runtime(struct maker *maker, rk_runtime_opts *opts)
{
    opts->size = sizeof *opts;
    opts->workers = 1 + below(maker, 3);
    opts->residency = (rk_residency)below(maker, 3);
    opts->lease_ns = one_in(maker, 3) ? (2 + below(maker, 10)) * MS : 0;
    opts->spin_ns = one_in(maker, 2) ? 1 : 0; /* 1 makes every wait sleep */
    opts->retention = one_in(maker, 2) ? 0 : 2u << below(maker, 3);
    opts->checkpoint_ns = one_in(maker, 2) ? 0 : (1 + below(maker, 10)) * MS;
}

void make_plan(struct plan *plan, uint64_t seed)
{
    struct maker maker = { .plan = plan, .random = seed };
    memset(plan, 0, sizeof *plan);
    plan->seed = seed;
    pick_runtime(&maker, &plan->runtime);
    plan->determined = one_in(&maker, 3);
    maker.tight = one_in(&maker, 6);
    for (uint32_t left = 1 + below(&maker, MOST_NODES); left; left--)
        add_node(&maker, left == 1);
    for (int source = 0; source < plan->source_count; source++)
        write_steps(&maker, source);
    add_sinks(&maker);
    plan->first_to_strike = NONE;
    plan->strikes->fault = (enum gpusim_fault)(GPUSIM_ECC + below(&maker, 4));
    plan->armed_at_percent = one_in(&maker, 10) ? 0 : below(&maker, 65);
    plan->strikes->after = 1 + below(&maker, 6000);
    plan->paused = one_in(&maker, 6) ? (int)below(&maker, (uint32_t)plan->node_count) : NONE;
    plan->meddles = one_in(&maker, 4) ? 1 + below(&maker, 6) : 0;
}

/* The last node is on a GPU that is struck, as a fault needs work to strike in. */
void spread_plan(struct plan *plan)
{
    struct maker maker = { .plan = plan, .random = ~plan->seed };
    const int first = (int)below(&maker, GPU_COUNT);
    const struct strike strike = *plan->strikes;
    plan->has_devices = true;
    plan->meddles = below(&maker, 8);
    plan->strikes[first] = strike;
    plan->strikes[!first] = (struct strike){ GPUSIM_NO_FAULT };
    if (one_in(&maker, 2))
        plan->strikes[!first] = (struct strike){ (enum gpusim_fault)(GPUSIM_ECC + below(&maker, 4)),
                                                 1 + below(&maker, 6000) };
    plan->first_to_strike = one_in(&maker, 3) ? first : NONE;
    for (struct node *node = plan->nodes; node < plan->nodes + plan->node_count; node++)
        do
            pick_devices(&maker.random, node->shards, node->devices);
        while (node + 1 == plan->nodes + plan->node_count &&
               strncmp(node->devices, first ? "cuda:1" : "cuda:0", strlen("cuda:0")) != 0);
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
    fprintf(
        file,
        "  node %d: %s x%u %s %s, outputs %u..%u, new keys %u, fails 1/%u, forgets 1/%u, evicts "
        "above %u, timer %lld, ttl %lld, steerer %d\n",
        index, node->kind->type, node->shards, spreads[node->spread],
        node->on_cpu && !*node->devices ? "on the CPU" : node->devices, how->least, how->most,
        how->new_keys, how->fail_one_in, how->forget_one_in, node->evict_above,
        (long long)node->timer_ns, (long long)node->ttl_ns, node->steerer);
}

void print_plan(FILE *file, const struct plan *plan)
{
    static const char *const faults[] = { "no fault", "ecc", "illegal", "hang", "zombie" };
    static const char *const manners[] = { "plain", "labelled", "lone", "bursts" };
    const rk_runtime_opts *opts = &plan->runtime;
    fprintf(file,
            "seed %llu: at %u%%, %s + %u and %s + %u, first %d, paused %d, meddles %u%s\n  %u "
            "workers, residency %d, lease "
            "%lld, spin %lld, retention %u, checkpoints %lld\n",
            (unsigned long long)plan->seed, plan->armed_at_percent, faults[plan->strikes[0].fault],
            plan->strikes[0].after, faults[plan->strikes[1].fault], plan->strikes[1].after,
            plan->first_to_strike, plan->paused, plan->meddles,
            plan->determined ? ", determined" : "", opts->workers, (int)opts->residency,
            (long long)opts->lease_ns, (long long)opts->spin_ns, opts->retention,
            (long long)opts->checkpoint_ns);
    for (int at = 0; at < plan->node_count; at++)
        print_node(file, at, &plan->nodes[at]);
    for (const struct edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++)
        fprintf(file, "  edge %d -> %d, capacity %u\n", edge->from, edge->to, edge->capacity);
    for (int at = 0; at < plan->source_count; at++) {
        const struct source *source = &plan->sources[at];
        fprintf(file, "  source %d -> %d, capacity %u, %u steps, %s%s\n", at, source->node,
                source->capacity, source->step_count, manners[source->manner],
                source->holds ? ", holds" : "");
    }
    for (int at = 0; at < plan->sink_count; at++) {
        const struct sink *sink = &plan->sinks[at];
        fprintf(file, "  sink %d <- %d:%u, capacity %u, bursts %u, replies to %d%s%s\n", at,
                sink->node, sink->port, sink->capacity, sink->burst, sink->replies_to,
                sink->slow ? ", slow" : "", sink->holds ? ", holds" : "");
    }
}
