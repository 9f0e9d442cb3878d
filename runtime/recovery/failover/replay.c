/* Running the shards of a lost GPU from their checkpoint, on this thread.
 *
 * A shard that follows its log waits for one input at a time, so the order in which shards take
 * their turns changes nothing, and they get at least as far as they did on the GPU. */
#include "graph/growth.h"
#include "recovery/failover/failover.h"

/* A time before every deadline. */
enum { NOTHING_EXPIRES = 1 };

static bool move(const struct rk_takeover *takeover, struct rk_recovering_shard *recovering,
                 uint32_t input, uint32_t most, int64_t now)
{
    struct rk_shard *shard = recovering->shard;
    if (recovering->moves == recovering->most_moves || !rk_shard_is_active(shard))
        return false;
    if (shard->view.halted == RK_HALTED_TO_GROW) /* or poison behind this point would go untried */
        rk_shard_grow_and_resume(recovering->actor, recovering->shard);
    bool takes_records = shard->view.attached && !shard->view.sweep;
    uint64_t before = shard->inputs[input].next;
    if (takeover->probe)
        rk_poison_probe_note(takeover, recovering, input);
    if (!takeover->heir->ops->step(shard, input, most, now))
        return false;
    recovering->moves++;
    recovering->steps +=
        takes_records ? RK_MAX((uint32_t)(shard->inputs[input].next - before), 1) : 0;
    return true;
}

/* A client may have written over its messages before they were backed up. The
 * log then goes on with the next input, and the client is cut off. */
static bool skip_damaged_input(struct rk_recovering_shard *recovering)
{
    const struct rk_shard_view *view = rk_recovering_view(recovering);
    struct rk_input *input = &recovering->shard->inputs[recovering->log_entry / 2];
    if (recovering->moves == recovering->most_moves || !rk_shard_is_active(recovering->shard) ||
        view->sweep || !input->is_untrusted)
        return false;
    const struct rk_shadow_ring *shadow = (const struct rk_shadow_ring *)input->ring.owner;
    if (input->next != shadow->index && !(input->expected & RK_EXPECT_NOTHING))
        return false;
    rk_input_refuse(input);
    recovering->steps = recovering->log.next->step;
    return recovering->has_skipped = true;
}

/* After its last entry a shard stays with that choice, as the kernel did. */
static bool follow_log(const struct rk_takeover *takeover, struct rk_recovering_shard *recovering,
                       uint32_t most)
{
    struct rk_shard_log *log = &recovering->log;
    for (; log->next != log->end && log->next->step <= recovering->steps; log->next++)
        recovering->log_entry = log->next->log_entry;
    if (log->next != log->end)
        most = RK_MIN(most, log->next->step - recovering->steps);
    return move(takeover, recovering, recovering->log_entry / 2, most,
                recovering->log_entry % 2 ? takeover->now : NOTHING_EXPIRES) ||
           (log->next != log->end && skip_damaged_input(recovering));
}

static bool follow_logs(const struct rk_takeover *takeover, uint32_t most)
{
    bool any = false;
    for (bool moved = true; moved; any |= moved) {
        moved = false;
        for (size_t at = 0; at < takeover->shard_count; at++)
            while (follow_log(takeover, &takeover->shards[at], most))
                moved = true;
    }
    return any;
}

/* Whether something that has been seen, or saved by a consumer, is still to be made again. */
static bool is_in_debt(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->ring_count; at++) {
        const struct rk_shadow_ring *shadow = &takeover->rings[at];
        if (shadow->producer && shadow->producer->moves != shadow->producer->most_moves &&
            rk_records_between(shadow->route->tail,
                               shadow->consumer ? shadow->first : shadow->owed))
            return true;
    }
    for (size_t at = 0; at < takeover->shard_count; at++) {
        const struct rk_recovering_shard *recovering = &takeover->shards[at];
        const struct rk_dead_letters *letters = &rk_recovering_view(recovering)->dead_letters;
        if (recovering->moves != recovering->most_moves && letters->ordinal < letters->told)
            return true;
    }
    return false;
}

/* Shows each shard what the kernel had given back of its input from the host, and `more` beyond.
 * False if that is all there is. */
static bool show_input(const struct rk_takeover *takeover, uint32_t more)
{
    bool hides_some = false;
    for (size_t at = 0; at < takeover->ring_count; at++) {
        const struct rk_shadow_ring *shadow = &takeover->rings[at];
        if (shadow->producer)
            continue;
        uint64_t taken = shadow->first + rk_records_between(shadow->first, shadow->consumed);
        uint32_t left = rk_records_between(taken, shadow->index);
        *shadow->ring.host.doorbell = shadow->index - (left - RK_MIN(more, left));
        hides_some |= more < left;
    }
    return hides_some;
}

/* During replay a message expires only if the log says that it expired on the GPU. So the replay
 * gets no more input than it needs, or messages that had waited for a hung GPU would be handled
 * however old they were. */
void rk_replay_logs(const struct rk_takeover *takeover, uint32_t most)
{
    for (uint32_t more = 0;; more++) {
        bool hides_some = show_input(takeover, more);
        bool moved = follow_logs(takeover, most);
        if (!hides_some || (more && !moved) || !is_in_debt(takeover))
            break;
    }
    show_input(takeover, UINT32_MAX);
}

bool rk_replay_freely(const struct rk_takeover *takeover)
{
    bool any = false;
    for (bool moved = true; moved; any |= moved) {
        moved = false;
        for (size_t at = 0; at < takeover->shard_count; at++) {
            struct rk_recovering_shard *recovering = &takeover->shards[at];
            for (uint32_t input = 0; input < rk_recovering_view(recovering)->input_count; input++)
                while (move(takeover, recovering, input, 1, takeover->now))
                    moved = true;
        }
    }
    return any;
}
