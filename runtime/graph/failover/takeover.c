/* SIMD workers take over from a lost GPU. Everything that can fail comes before the first swap. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/pages.h"
#include "graph/failover/failover.h"

#define EACH_PLAYER(player, takeover)                    \
    for (struct rk_player *player = (takeover)->players; \
         player < (takeover)->players + (takeover)->player_count; player++)

static int list_players(struct rk_takeover *takeover)
{
    const rk_runtime *runtime = takeover->runtime;
    size_t count = 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        runtime->actors[id]->first_player = count;
        count += rk_actor_is_on_gpu(runtime->actors[id]) ? runtime->actors[id]->spreader.shards : 0;
    }
    if (!(takeover->players = rk_alloc_lines(count * sizeof *takeover->players)))
        return -ENOMEM;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        rk_actor *actor = runtime->actors[id];
        for (uint32_t at = 0; rk_actor_is_on_gpu(actor) && at < actor->spreader.shards; at++)
            takeover->players[takeover->player_count++] =
                (struct rk_player){ .actor = actor,
                                    .member = &actor->members[at],
                                    .letters = rk_member_letters_posted(&actor->members[at]),
                                    .most_moves = UINT64_MAX };
    }
    return 0;
}

/* The kernel could write the old report and dead letters, so there are new ones. Letters that had
 * arrived are kept, and the replay leaves them out. */
static int copy_report(rk_runtime *runtime, struct rk_player *player)
{
    struct rk_member *member = player->member, *spare = &player->spare;
    int status = rk_graph_map(runtime, member->report.bytes, false, &spare->report);
    if (status)
        return status;
    struct rk_letters *letters = &member->node->shard.letters, old = player->letters;
    struct rk_letter_box *box = rk_member_letter_box(spare);
    for (uint64_t number = old.taken; number != old.posted; number++)
        memcpy(rk_letter_at(&old, box, number),
               rk_letter_at(&old, rk_member_letter_box(member), number), old.stride);
    letters->posted = old.posted;
    letters->told = old.told;
    box->taken = letters->taken = old.taken;
    box->posted = rk_letters_word(letters);
    return 0;
}

/* With failover the image is the state, so its size costs no time here. */
static int prepare_player(rk_runtime *runtime, struct rk_player *player)
{
    struct rk_member *member = player->member, *spare = &player->spare;
    size_t copied = member->image.bytes;
    if (runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER) {
        spare->memory = member->image;
        member->image = (struct rk_memory){ 0 };
        copied = 0;
    }
    int status = rk_member_prepare(player->actor, runtime->simd, member, spare);
    if (!status && copied)
        memcpy(spare->memory.host, member->image.host, copied);
    if (!status)
        status = rk_member_bind_buffers(player->actor, runtime->simd, spare);
    player->script = member->node->script;
    player->choice = member->node->shard.choice;
    return status ? status : copy_report(runtime, player);
}

static const char *why_it_cannot_go_on(const rk_actor *actor)
{
    rk_recovery recovery = actor->runtime->setup.opts.recovery;
    if (recovery == RK_RECOVERY_STOP)
        return "the runtime does not fail over";
    if (recovery == RK_RECOVERY_FRESH && actor->spreader.pick == RK_PICK_IN_ORDER)
        return "the order of its stream cannot be taken up afresh";
    for (size_t at = 0; at < actor->buffer_count; at++)
        if (!actor->buffers[at].host)
            return "one of its buffers has no host copy";
    return NULL;
}

static int prepare(struct rk_takeover *takeover)
{
    rk_runtime *runtime = takeover->runtime;
    if (runtime->cuda->exiting)
        return rk_fail(-ECANCELED, "no handler may run any more");
    int status = list_players(takeover);
    if (!status)
        status = rk_drafts_freeze(takeover);
    if (!status) /* it reads the log of choices, which must come after the freeze */
        status = runtime->cuda->ops->roll_back(runtime->cuda);
    if (!status && runtime->setup.opts.recovery != RK_RECOVERY_FAILOVER)
        rk_start_afresh(takeover);
    EACH_PLAYER(player, takeover) {
        const char *why = why_it_cannot_go_on(player->actor);
        if (!status)
            status = prepare_player(runtime, player);
        if (why && !player->member->node->shard.ended) {
            snprintf(player->cause, sizeof player->cause, "%.250s; %s", runtime->cuda->loss, why);
            player->most_moves = 0;
        }
    }
    return status ? status : rk_drafts_make(takeover);
}

static void replay(struct rk_takeover *takeover)
{
    rk_runtime *runtime = takeover->runtime;
    rk_recovery recovery = runtime->setup.opts.recovery;
    if (recovery != RK_RECOVERY_FAILOVER)
        rk_end_afresh(takeover);
    takeover->now = rk_now_ns();
    bool poisoned = recovery != RK_RECOVERY_STOP && runtime->cuda->handlers_are_suspect &&
                    rk_rehearse(takeover);
    runtime->failover.detected_ns = runtime->cuda->lost_at;
    runtime->failover.replay_began_ns = rk_now_ns();
    if (poisoned || (recovery == RK_RECOVERY_FAILOVER && runtime->started))
        rk_replay_scripts(takeover, poisoned ? 1 : UINT32_MAX);
    if (poisoned)
        rk_replay_freely(takeover);
}

/* Times of the replay are left out: the GPU's stand for those messages. */
static void bring_report_up_to_date(const struct rk_player *player)
{
    struct rk_shard *shard = &player->member->node->shard;
    struct rk_report *report = rk_member_report(player->member);
    for (int at = 0; at < RK_BUCKET_COUNT; at++)
        report->buckets[at] = rk_load_relaxed(&rk_member_report(&player->spare)->buckets[at]);
    for (int at = 0; at < RK_ALL_TILE_WORDS; at++)
        report->tiles[at] = rk_load_relaxed(&rk_member_report(&player->spare)->tiles[at]);
    if (player->poison) {
        shard->meter.failed++;
        shard->meter.last_error = EFAULT;
        rk_node_post_poison(player->member->node, player->poison);
    }
    rk_member_tell(player->member);
}

static void fail_those_that_must(const struct rk_takeover *takeover)
{
    EACH_PLAYER(player, takeover)
        if (*player->cause)
            rk_actor_fail(player->actor, "%s", player->cause);
    EACH_PLAYER(player, takeover)
        if (player->diverged)
            rk_actor_fail(player->actor,
                          "its replay has diverged: SIMD workers made other outputs than the GPU "
                          "had delivered; counts, keys and ports must not depend on the back end");
}

static void carry_out(struct rk_takeover *takeover)
{
    rk_runtime *runtime = takeover->runtime;
    EACH_PLAYER(player, takeover) {
        player->actor->engine = runtime->simd;
        rk_member_swap(player->actor, player->member, &player->spare);
    }
    rk_drafts_enter(takeover);
    replay(takeover);
    rk_drafts_publish(takeover);
    EACH_PLAYER(player, takeover) {
        bring_report_up_to_date(player);
        if (player->member == player->actor->members)
            rk_actor_rebind_links(player->actor);
    }
    runtime->failover.resumed_ns = rk_now_ns();
    rk_graph_event(runtime, RK_EVENT_FALLBACK, NULL, "%s%s", runtime->cuda->loss,
                   runtime->setup.opts.recovery == RK_RECOVERY_STOP ? "" : "; SIMD workers go on");
    fail_those_that_must(takeover);
}

/* The GPU's engine still copies to and from an image. */
static void give_images_back(const struct rk_takeover *takeover)
{
    EACH_PLAYER(player, takeover)
        if (!player->member->image.bytes) {
            player->member->image = player->spare.memory;
            player->spare.memory = (struct rk_memory){ 0 };
        }
}

static void strand_actors(rk_runtime *runtime)
{
    char why[RK_TEXT_SIZE];
    snprintf(why, sizeof why, "%s", rk_last_error());
    rk_graph_event(runtime, RK_EVENT_FALLBACK, NULL, "%s", runtime->cuda->loss);
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        if (rk_actor_is_on_gpu(runtime->actors[id]))
            rk_actor_fail(runtime->actors[id], "%.170s; workers cannot take over: %.120s",
                          runtime->cuda->loss, why);
}

void rk_graph_take_over(rk_runtime *runtime)
{
    struct rk_takeover takeover = { .runtime = runtime };
    runtime->taken_over = true;
    int status = prepare(&takeover);
    if (status) {
        give_images_back(&takeover);
        strand_actors(runtime);
    } else {
        carry_out(&takeover);
    }
    rk_drafts_free(&takeover);
    EACH_PLAYER(player, &takeover) {
        rk_member_discard(player->actor, status ? runtime->simd : runtime->cuda, player->member,
                          &player->spare);
        free(player->poison);
    }
    free(takeover.players);
}
