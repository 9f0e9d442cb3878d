/* Without checkpoints, shards go on from the positions and counts that the kernel last showed. */
#include "graph/failover/failover.h"

static struct rk_shard *shard_of(const struct rk_player *player)
{
    return &player->member->node->shard;
}

static void empty_shard(const struct rk_player *player)
{
    struct rk_shard *shard = shard_of(player);
    const uint64_t *words = rk_member_report(player->member)->words;
    shard->table.count = shard->table.used = shard->table.freed = shard->table.listed = 0;
    shard->sweep = RK_SWEEP_NONE;
    shard->next_victim = shard->open_inputs = 0;
    shard->halted = (uint32_t)rk_load_relaxed(&words[RK_REPORT_HALTED]); /* each stands alone */
    shard->meter.processed = rk_load_relaxed(&words[RK_REPORT_PROCESSED]);
    shard->meter.dropped = rk_load_relaxed(&words[RK_REPORT_DROPPED]);
    shard->meter.expired = rk_load_relaxed(&words[RK_REPORT_EXPIRED]);
    shard->meter.turned_away = rk_load_relaxed(&words[RK_REPORT_TURNED_AWAY]);
    shard->meter.failed = rk_load_relaxed(&words[RK_REPORT_FAILED]);
    shard->letters.ordinal = rk_member_letters_posted(player->member).told;
}

/* An end that the kernel had taken is taken again. What lay in device memory is gone. */
static void place_consumer(const struct rk_draft *draft)
{
    struct rk_shard *shard = shard_of(draft->consumer);
    struct rk_input *input = draft->input;
    shard->open_inputs += !draft->link->spec.is_timer;
    rk_end_turns(input);
    uint32_t lost = draft->producer ? rk_records_between(draft->consumed, draft->index) : 0;
    shard->meter.dropped += lost;
    draft->link->spec.to->dropped_other += lost;
    if (draft->producer || shard->ended)
        input->next = draft->index;
    else
        input->next =
            draft->consumed - (draft->consumed == draft->index && rk_draft_has_end(draft));
}

void rk_start_afresh(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->player_count; at++)
        empty_shard(&takeover->players[at]);
    for (size_t at = 0; at < takeover->draft_count; at++) {
        const struct rk_draft *draft = &takeover->drafts[at];
        if (!draft->producer)
            continue;
        draft->route->tail = draft->index;
        draft->route->controls = rk_load_relaxed(draft->real->host.controls); /* only counted */
        if (!draft->consumer && rk_draft_has_end(draft))
            shard_of(draft->producer)->ended = true;
    }
    for (size_t at = 0; at < takeover->draft_count; at++)
        if (takeover->drafts[at].consumer)
            place_consumer(&takeover->drafts[at]);
}

/* On the drafts. A shard's end may have reached only some of its readers. */
void rk_end_afresh(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->draft_count; at++) {
        const struct rk_draft *draft = &takeover->drafts[at];
        if (!draft->producer || !shard_of(draft->producer)->ended)
            continue;
        if (draft->consumer ? !shard_of(draft->consumer)->ended
                            : !rk_draft_has_end(draft) && !draft->ended_before)
            rk_ring_append(draft->route, (rk_envelope){ .mark = RK_RECORD_END }, NULL);
    }
}
