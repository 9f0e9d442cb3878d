/* Running the shards of a lost GPU from their checkpoint, on this thread.
 *
 * A shard that follows its script waits for one input at a time, so the order in which shards take
 * their turns changes nothing, and they get at least as far as they did on the GPU. */
#include "graph/failover/failover.h"

/* A time before every deadline. */
enum { NOTHING_EXPIRES = 1 };

static bool move(const struct rk_takeover *takeover, struct rk_player *player, uint32_t input,
                 uint32_t most, int64_t now)
{
    struct rk_node *node = player->member->node;
    if (player->moves == player->most_moves || !rk_node_is_active(node))
        return false;
    bool takes_records = node->shard.attached && !node->shard.sweep;
    uint64_t before = node->inputs[input].next;
    if (takeover->rehearsal)
        rk_rehearsal_note(takeover, player, input);
    if (!rk_simd_step_by_hand(node, input, most, now))
        return false;
    player->moves++;
    player->steps += takes_records ? RK_MAX((uint32_t)(node->inputs[input].next - before), 1) : 0;
    return true;
}

/* After its last entry a shard stays with that choice, as the kernel did. */
static bool follow_script(const struct rk_takeover *takeover, struct rk_player *player,
                          uint32_t most)
{
    struct rk_script *script = &player->script;
    for (; script->next != script->end && script->next->step <= player->steps; script->next++)
        player->choice = script->next->choice;
    if (script->next != script->end)
        most = RK_MIN(most, script->next->step - player->steps);
    return move(takeover, player, player->choice / 2, most,
                player->choice % 2 ? takeover->now : NOTHING_EXPIRES);
}

static bool follow_scripts(const struct rk_takeover *takeover, uint32_t most)
{
    bool any = false;
    for (bool moved = true; moved; any |= moved) {
        moved = false;
        for (size_t at = 0; at < takeover->player_count; at++)
            while (follow_script(takeover, &takeover->players[at], most))
                moved = true;
    }
    return any;
}

/* Whether something that has been seen, or saved by a consumer, is still to be made again. */
static bool is_in_debt(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->draft_count; at++) {
        const struct rk_draft *draft = &takeover->drafts[at];
        if (draft->producer && draft->producer->moves != draft->producer->most_moves &&
            rk_records_between(draft->route->tail, draft->consumer ? draft->first : draft->owed))
            return true;
    }
    for (size_t at = 0; at < takeover->player_count; at++) {
        const struct rk_player *player = &takeover->players[at];
        const struct rk_letters *letters = &player->member->node->shard.letters;
        if (player->moves != player->most_moves && letters->ordinal < letters->told)
            return true;
    }
    return false;
}

/* Shows each shard what the kernel had given back of its input from the host, and `more` beyond.
 * False if that is all there is. */
static bool show_input(const struct rk_takeover *takeover, uint32_t more)
{
    bool hides_some = false;
    for (size_t at = 0; at < takeover->draft_count; at++) {
        const struct rk_draft *draft = &takeover->drafts[at];
        if (draft->producer)
            continue;
        uint64_t taken = draft->first + rk_records_between(draft->first, draft->consumed);
        uint32_t left = rk_records_between(taken, draft->index);
        *draft->ring.host.doorbell = draft->index - (left - RK_MIN(more, left));
        hides_some |= more < left;
    }
    return hides_some;
}

/* A script lets nothing expire that the kernel had not. So it gets no more input than it needs, or
 * what had waited for a hung GPU would be handled however old it was. */
void rk_replay_scripts(const struct rk_takeover *takeover, uint32_t most)
{
    for (uint32_t more = 0;; more++) {
        bool hides_some = show_input(takeover, more);
        bool moved = follow_scripts(takeover, most);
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
        for (size_t at = 0; at < takeover->player_count; at++) {
            struct rk_player *player = &takeover->players[at];
            for (uint32_t input = 0; input < player->member->node->shard.input_count; input++)
                while (move(takeover, player, input, 1, takeover->now))
                    moved = true;
        }
    }
    return any;
}
