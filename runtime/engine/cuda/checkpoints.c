/* Asking the kernel for checkpoints, and committing them. All of it needs the lock, and none of it
 * calls CUDA. docs/architecture.md describes the design. */
#include <stdlib.h>

#include "base/clock.h"
#include "engine/cuda/cuda.h"
#include "ring/backup.h"

static size_t saved_bytes(const struct rk_shard_view *view)
{
    return sizeof(struct rk_shard_save) + view->input_count * sizeof(struct rk_input) +
           view->route_count * sizeof(struct rk_route);
}

static struct rk_shard_save *saved_of(const struct rk_cuda *cuda,
                                      const struct rk_cuda_executor *executor)
{
    return (struct rk_shard_save *)((char *)cuda->saves.host + executor->saved_offset);
}

static struct rk_shard_save *committed_of(const struct rk_cuda *cuda,
                                          const struct rk_cuda_executor *executor)
{
    return (struct rk_shard_save *)(cuda->committed + executor->saved_offset);
}

static struct rk_input *inputs_of(struct rk_shard_save *saved)
{
    return (struct rk_input *)(saved + 1);
}

static struct rk_route *routes_of(struct rk_shard_save *saved)
{
    return (struct rk_route *)(inputs_of(saved) + saved->shard.input_count);
}

static void commit_as_it_stands(struct rk_cuda *cuda, struct rk_cuda_executor *executor)
{
    struct rk_shard *shard = executor->base.shard;
    struct rk_shard_save *committed = committed_of(cuda, executor);
    rk_shard_forget_changes(&shard->view);
    shard->view.saved_epoch = cuda->epoch;
    shard->view.log_entry = rk_log_entry(0, false);
    for (uint32_t at = 0; at < shard->view.input_count; at++) {
        const struct rk_input *input = &shard->inputs[at];
        shard->inputs[at].awaits_save =
            input->ring.medium == RK_RING_ON_DEVICE && input->ring.owner->producer;
    }
    committed->shard = shard->view;
    memcpy(inputs_of(committed), shard->inputs, shard->view.input_count * sizeof *shard->inputs);
    if (shard->routes)
        memcpy(routes_of(committed), shard->routes,
               shard->view.route_count * sizeof *shard->routes);
    saved_of(cuda, executor)->receipt = 0;
}

int rk_checkpoints_begin(struct rk_cuda *cuda)
{
    size_t bytes = 0;
    uint32_t choices = 0;
    for (struct rk_cuda_executor *executor = cuda->executors; executor; executor = executor->next) {
        executor->takes_part = rk_shard_is_active(executor->base.shard);
        executor->seen_halted = false;
        executor->saved_offset = bytes;
        executor->first_log_entry = choices;
        bytes += executor->takes_part
                     ? RK_ROUND_UP(saved_bytes(&executor->base.shard->view), RK_PART_ALIGNMENT)
                     : 0;
        choices +=
            executor->takes_part ? rk_log_entry(executor->base.shard->view.input_count, false) : 0;
        for (uint32_t at = 0; at < executor->base.shard->view.route_count; at++)
            executor->base.shard->routes[at].ring.owner->producer =
                executor->takes_part ? executor : NULL;
    }
    if (!rk_cuda_fails_over(cuda) || !bytes)
        return 0;

    int status = rk_cuda_make_room(cuda, &cuda->saves, bytes, true);
    if (status)
        return status;
    if (cuda->committed_bytes < bytes) {
        char *committed = realloc(cuda->committed, bytes);
        if (!committed)
            return rk_fail(-ENOMEM, "out of memory for a checkpoint");
        cuda->committed = committed;
        cuda->committed_bytes = bytes;
    }
    RK_EACH_LAUNCHED(executor, cuda)
        commit_as_it_stands(cuda, executor);
    cuda->first_live_entry = cuda->log_length_when_asked =
        rk_replay_log_length(&cuda->engine.replay_log);
    cuda->asked_at = rk_now_ns();
    cuda->shards_are_saved = false;
    return 0;
}

void rk_checkpoints_ask(struct rk_cuda *cuda)
{
    if (cuda->saving)
        return;
    cuda->saving = true;
    cuda->lacks_backup = false;
    cuda->epoch++;
    cuda->asked_at = rk_now_ns();
    cuda->log_length_when_asked = rk_replay_log_length(&cuda->engine.replay_log);
    rk_cuda_write_control(cuda);
}

static bool all_have_saved(const struct rk_cuda *cuda)
{
    RK_EACH_LAUNCHED(on, cuda) /* pairs with the fence in rk_sign_save() */
        if (rk_load_acquire(&saved_of(cuda, on)->receipt) >> 1 != cuda->epoch)
            return false;
    return true;
}

static void commit_shard(struct rk_cuda *cuda, struct rk_cuda_executor *executor)
{
    struct rk_shard_save *saved = saved_of(cuda, executor),
                         *committed = committed_of(cuda, executor);
    rk_shard_update_mirror(executor->base.shard, &committed->shard, &saved->shard,
                           rk_delta_at(executor->delta.host, &saved->shard));
    memcpy(committed, saved, saved_bytes(&saved->shard));
    for (uint32_t at = 0; at < committed->shard.route_count; at++) {
        const struct rk_route *route = &routes_of(committed)[at];
        const struct rk_ring *ring = route->ring.owner;
        if (route->ring.medium != RK_RING_ON_DEVICE)
            continue;
        struct rk_ring_view kept = rk_ring_view_at(ring, ring->host_mirror);
        rk_ring_copy_records(&kept, &ring->host, route->consumed, route->tail);
    }
    for (uint32_t at = 0; at < committed->shard.input_count; at++) {
        const struct rk_input *input = &inputs_of(committed)[at];
        if (input->ring.medium == RK_RING_TO_DEVICE)
            rk_ring_release_slots(input->ring.owner, input->next);
    }
}

static uint64_t bytes_sent_for(struct rk_shard_save *saved)
{
    const struct rk_shard_view *view = &saved->shard;
    const struct rk_table *table = &view->table;
    size_t list_entries = (size_t)table->changed + (table->freed - table->least_freed) +
                          (table->listed - table->least_listed);
    uint64_t bytes = saved_bytes(view) + (view->params_changed ? view->params_size : 0) +
                     table->changed * table->row_size + list_entries * sizeof(uint32_t);
    for (uint32_t at = 0; at < view->route_count; at++) {
        const struct rk_route *route = &routes_of(saved)[at];
        if (route->ring.medium == RK_RING_ON_DEVICE)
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
    RK_EACH_LAUNCHED(on, cuda) {
        struct rk_shard_save *saved = saved_of(cuda, on);
        bool changed = rk_load_relaxed(&saved->receipt) == rk_receipt(cuda->epoch, true);
        bytes += changed ? bytes_sent_for(saved) : sizeof saved->receipt;
        if (changed)
            commit_shard(cuda, on);
    }
    rk_store_relaxed(&engine->bytes_saved, bytes); /* both are only counted */
    rk_store_relaxed(&engine->checkpoints, engine->checkpoints + 1);
    cuda->first_live_entry = cuda->log_length_when_asked;
    cuda->saving = false;
}

static bool ring_needs_checkpoint(const struct rk_ring *ring, bool it_is_time)
{
    uint64_t released = rk_ring_released(ring);
    uint32_t retained = rk_records_between(released, rk_ring_consumed(ring));
    uint32_t wanted = rk_records_between(
        released, rk_load_relaxed(&rk_ring_head_of(&ring->host)->wanted_released));
    return retained >= ring->shape.retaining_slots / 2 || (retained && it_is_time) ||
           (wanted && wanted <= retained);
}

static bool checkpoint_is_due(const struct rk_cuda *cuda)
{
    bool it_is_time =
        cuda->running && rk_now_ns() - cuda->asked_at >= cuda->setup->opts.checkpoint_ns;
    if (cuda->lacks_backup ||
        rk_replay_log_length(&cuda->engine.replay_log) - cuda->log_length_when_asked >
            cuda->launch.log_quota / 2)
        return true;
    RK_EACH_LAUNCHED(on, cuda)
        for (uint32_t at = 0; at < on->base.shard->view.input_count; at++) {
            const struct rk_ring_view *ring = &on->base.shard->inputs[at].ring;
            if (ring->medium == RK_RING_TO_DEVICE && ring_needs_checkpoint(ring->owner, it_is_time))
                return true;
        }
    return false;
}

bool rk_checkpoints_pass(struct rk_cuda *cuda)
{
    struct rk_replay_log *log = &cuda->engine.replay_log;
    if (cuda->shards_are_saved)
        return false;
    bool commits = cuda->saving && all_have_saved(cuda);
    const uint64_t known = rk_replay_log_length(log);
    /* Pairs with the acquire in rk_replay_log_has(). */
    rk_store_release(&log->pages->whole,
                     rk_replay_log_scan(log, known, known + RK_REPLAY_LOG_ENTRIES));
    if (commits)
        commit(cuda);
    if (cuda->saving || !checkpoint_is_due(cuda))
        return commits;
    rk_checkpoints_ask(cuda);
    return true;
}

bool rk_checkpoints_back_up(struct rk_cuda *cuda)
{
    bool has_more = false;
    RK_EACH_LAUNCHED(on, cuda)
        for (uint32_t at = 0; at < on->base.shard->view.input_count; at++) {
            struct rk_ring *ring = on->base.shard->inputs[at].ring.owner;
            const enum rk_backup_result result =
                ring->backup ? rk_backup_advance(ring) : RK_BACKUP_DONE;
            /* Nobody comes back for the rest once the kernel has exited. */
            cuda->lacks_backup |=
                cuda->running ? result == RK_BACKUP_DAMAGED : result != RK_BACKUP_DONE;
            has_more |= result == RK_BACKUP_BUSY || result == RK_BACKUP_DAMAGED;
        }
    return has_more;
}

void rk_checkpoints_on_exit(struct rk_cuda *cuda)
{
    bool changed = false;
    if (cuda->shards_are_saved)
        return;
    rk_checkpoints_pass(cuda);
    rk_checkpoints_back_up(cuda);
    if (cuda->lacks_backup)
        rk_checkpoints_ask(cuda);
    RK_EACH_LAUNCHED(on, cuda)
        changed |= rk_shard_has_changed(&on->base.shard->view);
    cuda->shards_are_saved = !changed && !cuda->saving;
}

bool rk_checkpoints_log_is_crowded(const struct rk_cuda *cuda)
{
    return !cuda->shards_are_saved &&
           rk_replay_log_length(&cuda->engine.replay_log) - cuda->first_live_entry >
               RK_REPLAY_LOG_ENTRIES / 4;
}

static int by_log_entry(const void *one, const void *other)
{
    const struct rk_logged_entry *a = one, *b = other;
    return (a->log_entry > b->log_entry) - (a->log_entry < b->log_entry);
}

static int by_step(const void *one, const void *other)
{
    const struct rk_logged_entry *a = one, *b = other;
    if (a->step != b->step)
        return a->step > b->step ? 1 : -1;
    return (a->number > b->number) - (a->number < b->number);
}

/* An entry may be missing. Nothing that anyone has seen follows from it or from its shard's later
 * ones, and whatever those make of the replay is still a run that could have happened. */
static size_t read_log(const struct rk_cuda *cuda, struct rk_logged_entry *choices)
{
    size_t count = 0;
    for (uint32_t at = 0; at < RK_REPLAY_LOG_ENTRIES; at++) {
        const uint64_t *entry = rk_log_entry_at(cuda->engine.replay_log.pages->words, at);
        uint64_t step = rk_load_acquire(entry), choice = rk_load_acquire(entry + 1);
        uint32_t number = (uint32_t)(step >> 32) - 1;
        if (step >> 32 == choice >> 32 && (int32_t)(number - (uint32_t)cuda->first_live_entry) >= 0)
            choices[count++] =
                (struct rk_logged_entry){ (uint32_t)step, (uint32_t)choice,
                                          number - (uint32_t)cuda->first_live_entry };
    }
    qsort(choices, count, sizeof *choices, by_log_entry);
    return count;
}

/* Takes the shard's entries from `next`, and returns where the next shard's begin. */
static struct rk_logged_entry *take_shard_log(struct rk_cuda_executor *executor,
                                              struct rk_logged_entry *next,
                                              const struct rk_logged_entry *end)
{
    struct rk_logged_entry *log = next;
    size_t count = 0;
    for (; next < end && (next->log_entry - executor->first_log_entry) / 2 <
                             executor->base.shard->view.input_count;
         next++)
        if ((int32_t)(next->step - executor->base.shard->view.steps) >= 0)
            log[count++] = (struct rk_logged_entry){ next->step - executor->base.shard->view.steps,
                                                     next->log_entry - executor->first_log_entry,
                                                     next->number };
    qsort(log, count, sizeof *log, by_step);
    executor->base.log = (struct rk_shard_log){ log, log + count };
    return next;
}

int rk_cuda_roll_back(struct rk_engine *engine)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    if (cuda->shards_are_saved) {
        for (struct rk_cuda_executor *executor = cuda->executors; executor;
             executor = executor->next)
            executor->base.shard->view.log_entry =
                rk_log_entry(0, false); /* its last input may have gone since */
        return 0;
    }
    struct rk_logged_entry *next = cuda->entries_to_replay =
        calloc(RK_REPLAY_LOG_ENTRIES, sizeof *next);
    if (!next)
        return rk_fail(-ENOMEM, "out of memory for a replay");
    const struct rk_logged_entry *end = next + read_log(cuda, next);
    RK_EACH_LAUNCHED(executor, cuda) {
        struct rk_shard_save *committed = committed_of(cuda, executor);
        struct rk_shard *shard = executor->base.shard;
        shard->view = committed->shard;
        memcpy(shard->inputs, inputs_of(committed),
               shard->view.input_count * sizeof *shard->inputs);
        if (shard->routes)
            memcpy(shard->routes, routes_of(committed),
                   shard->view.route_count * sizeof *shard->routes);
        next = take_shard_log(executor, next, end);
    }
    return 0;
}
