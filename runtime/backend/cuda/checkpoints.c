/* Asking the kernel for checkpoints, and committing them. All of it needs the lock, and none of it
 * calls CUDA. docs/failure.md has the plan. */
#include <stdlib.h>

#include "backend/cuda/cuda.h"
#include "base/clock.h"

enum { ALIGNMENT = 128 };

static size_t saved_bytes(const struct rk_shard *shard)
{
    return sizeof(struct rk_shard_save) + shard->input_count * sizeof(struct rk_input) +
           shard->route_count * sizeof(struct rk_route);
}

static struct rk_shard_save *saved_of(const struct rk_cuda *cuda, const struct rk_cuda_node *node)
{
    return (struct rk_shard_save *)((char *)cuda->saves.host + node->saved_offset);
}

static struct rk_shard_save *committed_of(const struct rk_cuda *cuda,
                                          const struct rk_cuda_node *node)
{
    return (struct rk_shard_save *)(cuda->committed + node->saved_offset);
}

static struct rk_input *inputs_of(struct rk_shard_save *saved)
{
    return (struct rk_input *)(saved + 1);
}

static struct rk_route *routes_of(struct rk_shard_save *saved)
{
    return (struct rk_route *)(inputs_of(saved) + saved->shard.input_count);
}

static void commit_as_it_stands(struct rk_cuda *cuda, struct rk_cuda_node *on)
{
    struct rk_node *node = &on->node;
    struct rk_shard_save *committed = committed_of(cuda, on);
    rk_shard_forget_changes(&node->shard);
    node->shard.saved_epoch = cuda->epoch;
    node->shard.choice = rk_choice(0, false);
    for (uint32_t at = 0; at < node->shard.input_count; at++) {
        const struct rk_input *input = &node->inputs[at];
        node->inputs[at].awaits_save =
            input->ring.medium == RK_RING_ON_GPU && input->ring.owner->producer_saves;
    }
    committed->shard = node->shard;
    memcpy(inputs_of(committed), node->inputs, node->shard.input_count * sizeof *node->inputs);
    if (node->routes)
        memcpy(routes_of(committed), node->routes, node->shard.route_count * sizeof *node->routes);
    saved_of(cuda, on)->receipt = 0;
}

int rk_checkpoints_begin(struct rk_cuda *cuda)
{
    size_t bytes = 0;
    uint32_t choices = 0;
    for (struct rk_cuda_node *on = cuda->nodes; on; on = on->next) {
        on->takes_part = rk_node_is_active(&on->node);
        on->seen_halted = false;
        on->saved_offset = bytes;
        on->first_choice = choices;
        bytes += on->takes_part ? RK_ROUND_UP(saved_bytes(&on->node.shard), ALIGNMENT) : 0;
        choices += on->takes_part ? rk_choice(on->node.shard.input_count, false) : 0;
        for (uint32_t at = 0; at < on->node.shard.route_count; at++)
            on->node.routes[at].ring.owner->producer_saves = on->takes_part;
    }
    if (!rk_cuda_fails_over(cuda) || !bytes)
        return 0;

    int status = rk_pilot_make_room(cuda, &cuda->saves, bytes, true);
    if (status)
        return status;
    if (cuda->committed_bytes < bytes) {
        char *committed = realloc(cuda->committed, bytes);
        if (!committed)
            return rk_fail(-ENOMEM, "out of memory for a checkpoint");
        cuda->committed = committed;
        cuda->committed_bytes = bytes;
    }
    RK_EACH_IN_FLIGHT(on, cuda)
        commit_as_it_stands(cuda, on);
    cuda->first_live_choice = cuda->choices_when_asked = cuda->engine.choices.whole;
    cuda->asked_at = rk_now_ns();
    cuda->nodes_are_saved = false;
    return 0;
}

void rk_checkpoints_ask(struct rk_cuda *cuda)
{
    if (cuda->saving)
        return;
    cuda->saving = true;
    cuda->epoch++;
    cuda->asked_at = rk_now_ns();
    cuda->choices_when_asked = cuda->engine.choices.whole;
    rk_pilot_write_control(cuda);
}

static bool all_have_saved(const struct rk_cuda *cuda)
{
    RK_EACH_IN_FLIGHT(on, cuda) /* pairs with the fence in rk_sign_save() */
        if (rk_load_acquire(&saved_of(cuda, on)->receipt) >> 1 != cuda->epoch)
            return false;
    return true;
}

static void commit_node(struct rk_cuda *cuda, struct rk_cuda_node *on)
{
    struct rk_shard_save *saved = saved_of(cuda, on), *committed = committed_of(cuda, on);
    rk_image_apply(&on->node.image, &committed->shard, &saved->shard,
                   rk_delta_at(on->delta.host, &saved->shard));
    memcpy(committed, saved, saved_bytes(&saved->shard));
    for (uint32_t at = 0; at < committed->shard.route_count; at++) {
        const struct rk_route *route = &routes_of(committed)[at];
        const struct rk_ring *ring = route->ring.owner;
        if (route->ring.medium != RK_RING_ON_GPU)
            continue;
        struct rk_ring_view kept = rk_ring_view_at(ring, ring->kept);
        rk_ring_copy_records(&kept, &ring->host, route->consumed, route->tail);
    }
    for (uint32_t at = 0; at < committed->shard.input_count; at++) {
        const struct rk_input *input = &inputs_of(committed)[at];
        if (input->ring.medium == RK_RING_TO_GPU)
            rk_ring_release_slots(input->ring.owner, input->next);
    }
}

static uint64_t bytes_sent_for(struct rk_shard_save *saved)
{
    const struct rk_shard *shard = &saved->shard;
    const struct rk_table *table = &shard->table;
    size_t list_entries = (size_t)table->changed + (table->freed - table->least_freed) +
                          (table->listed - table->least_listed);
    uint64_t bytes = saved_bytes(shard) + (shard->params_changed ? shard->params_size : 0) +
                     table->changed * table->row_size + list_entries * sizeof(uint32_t);
    for (uint32_t at = 0; at < shard->route_count; at++) {
        const struct rk_route *route = &routes_of(saved)[at];
        if (route->ring.medium == RK_RING_ON_GPU)
            bytes +=
                rk_records_between(route->consumed, route->tail) *
                (route->ring.stride + sizeof(rk_envelope) + sizeof(uint64_t[RK_EXTRA_DEADLINE]));
    }
    return bytes;
}

static void commit(struct rk_cuda *cuda)
{
    struct rk_engine *engine = &cuda->engine;
    uint64_t bytes = engine->bytes_saved;
    RK_EACH_IN_FLIGHT(on, cuda) {
        struct rk_shard_save *saved = saved_of(cuda, on);
        bool changed = rk_load_relaxed(&saved->receipt) == rk_receipt(cuda->epoch, true);
        bytes += changed ? bytes_sent_for(saved) : sizeof saved->receipt;
        if (changed)
            commit_node(cuda, on);
    }
    rk_store_relaxed(&engine->bytes_saved, bytes); /* both are only counted */
    rk_store_relaxed(&engine->checkpoints, engine->checkpoints + 1);
    cuda->first_live_choice = cuda->choices_when_asked;
    cuda->saving = false;
}

static bool ring_needs_checkpoint(const struct rk_ring *ring, bool it_is_time)
{
    uint64_t released = rk_load_relaxed(ring->host.consumed); /* we are its writer */
    uint32_t retained = rk_records_between(released, rk_ring_consumed(ring));
    uint32_t wanted = rk_records_between(released, rk_load_relaxed(&ring->wanted_released));
    return retained > ring->host.mask / 2 || (retained && it_is_time) ||
           (wanted && wanted <= retained);
}

static bool checkpoint_is_due(const struct rk_cuda *cuda)
{
    bool it_is_time =
        cuda->flying && rk_now_ns() - cuda->asked_at >= cuda->setup->opts.checkpoint_ns;
    if (cuda->engine.choices.whole - cuda->choices_when_asked > cuda->launch.choice_quota / 2)
        return true;
    RK_EACH_IN_FLIGHT(on, cuda)
        for (uint32_t at = 0; at < on->node.shard.input_count; at++) {
            const struct rk_ring_view *ring = &on->node.inputs[at].ring;
            if (ring->medium == RK_RING_TO_GPU && ring_needs_checkpoint(ring->owner, it_is_time))
                return true;
        }
    return false;
}

bool rk_checkpoints_pass(struct rk_cuda *cuda)
{
    struct rk_choice_log *log = &cuda->engine.choices;
    if (cuda->nodes_are_saved)
        return false;
    bool commits = cuda->saving && all_have_saved(cuda);
    /* Pairs with the acquire in rk_choice_log_has(). */
    rk_store_release(&log->whole,
                     rk_choice_log_scan(log, log->whole, log->whole + RK_CHOICE_LOG_ENTRIES));
    if (commits)
        commit(cuda);
    if (cuda->saving || !checkpoint_is_due(cuda))
        return commits;
    rk_checkpoints_ask(cuda);
    return true;
}

void rk_checkpoints_land(struct rk_cuda *cuda)
{
    bool changed = false;
    if (cuda->nodes_are_saved)
        return;
    rk_checkpoints_pass(cuda);
    RK_EACH_IN_FLIGHT(on, cuda)
        changed |= rk_shard_has_changed(&on->node.shard);
    cuda->nodes_are_saved = !changed && !cuda->saving;
}

bool rk_checkpoints_log_is_crowded(const struct rk_cuda *cuda)
{
    return !cuda->nodes_are_saved &&
           cuda->engine.choices.whole - cuda->first_live_choice > RK_CHOICE_LOG_ENTRIES / 4;
}

static int by_choice(const void *one, const void *other)
{
    const struct rk_logged_choice *a = one, *b = other;
    return (a->choice > b->choice) - (a->choice < b->choice);
}

static int by_step(const void *one, const void *other)
{
    const struct rk_logged_choice *a = one, *b = other;
    if (a->step != b->step)
        return a->step > b->step ? 1 : -1;
    return (a->number > b->number) - (a->number < b->number);
}

/* An entry may be missing. Nothing that anyone has seen follows from it or from its shard's later
 * ones, and whatever those make of the replay is still a run that could have happened. */
static size_t read_log(const struct rk_cuda *cuda, struct rk_logged_choice *choices)
{
    size_t count = 0;
    for (uint32_t at = 0; at < RK_CHOICE_LOG_ENTRIES; at++) {
        const uint64_t *entry = rk_choice_entry(cuda->engine.choices.words, at);
        uint64_t step = rk_load_acquire(entry), choice = rk_load_acquire(entry + 1);
        uint32_t number = (uint32_t)(step >> 32) - 1;
        if (step >> 32 == choice >> 32 &&
            (int32_t)(number - (uint32_t)cuda->first_live_choice) >= 0)
            choices[count++] =
                (struct rk_logged_choice){ (uint32_t)step, (uint32_t)choice,
                                           number - (uint32_t)cuda->first_live_choice };
    }
    qsort(choices, count, sizeof *choices, by_choice);
    return count;
}

/* Takes the node's entries from `next`, and returns where the next node's begin. */
static struct rk_logged_choice *write_script(struct rk_cuda_node *on, struct rk_logged_choice *next,
                                             const struct rk_logged_choice *end)
{
    struct rk_logged_choice *script = next;
    size_t count = 0;
    for (; next < end && (next->choice - on->first_choice) / 2 < on->node.shard.input_count; next++)
        if ((int32_t)(next->step - on->node.shard.steps) >= 0)
            script[count++] =
                (struct rk_logged_choice){ next->step - on->node.shard.steps,
                                           next->choice - on->first_choice, next->number };
    qsort(script, count, sizeof *script, by_step);
    on->node.script = (struct rk_script){ script, script + count };
    return next;
}

int rk_cuda_roll_back(struct rk_engine *engine)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    if (cuda->nodes_are_saved) {
        for (struct rk_cuda_node *on = cuda->nodes; on; on = on->next)
            on->node.shard.choice = rk_choice(0, false); /* its last input may have gone since */
        return 0;
    }
    struct rk_logged_choice *next = cuda->scripts = calloc(RK_CHOICE_LOG_ENTRIES, sizeof *next);
    if (!next)
        return rk_fail(-ENOMEM, "out of memory for a replay");
    const struct rk_logged_choice *end = next + read_log(cuda, next);
    RK_EACH_IN_FLIGHT(on, cuda) {
        struct rk_shard_save *committed = committed_of(cuda, on);
        struct rk_node *node = &on->node;
        node->shard = committed->shard;
        memcpy(node->inputs, inputs_of(committed), node->shard.input_count * sizeof *node->inputs);
        if (node->routes)
            memcpy(node->routes, routes_of(committed),
                   node->shard.route_count * sizeof *node->routes);
        next = write_script(on, next, end);
    }
    return 0;
}
