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

void rk_replay_scripts(const struct rk_takeover *takeover, uint32_t most)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t at = 0; at < takeover->player_count; at++)
            while (follow_script(takeover, &takeover->players[at], most))
                moved = true;
    }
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
