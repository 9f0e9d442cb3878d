/* Reading dead letters. */
#include "base/error.h"
#include "endpoint/losses.h"
#include "graph/roster.h"
#include "recovery/recovery.h"

static int take(rk_actor *actor, struct rk_shard *shard, void *data, size_t capacity,
                rk_dead_letter *given)
{
    struct rk_dead_letters *letters = &shard->dead_letters;
    struct rk_dead_letter_ring *box = rk_shard_dead_letter_ring(shard);
    const struct rk_dead_record *found = rk_dead_letter_at(letters, box, letters->taken);
    rk_dead_letter letter = { .size = sizeof letter,
                              .key = found->key,
                              .tag = found->tag,
                              .time = found->time,
                              .length = found->length,
                              .missed = found->ordinal - letters->ordinal,
                              .port = found->port,
                              .error = found->error };
    int status = rk_write_result(given, &letter, sizeof letter, "rk_dead_letter");
    if (status)
        return status;
    if (letter.length > capacity)
        return rk_fail(-EMSGSIZE,
                       "the next dead letter of actor '%s' has %zu bytes and the buffer only %zu; "
                       "it stays queued",
                       actor->name, letter.length, capacity);
    rk_copy_message(data, found + 1, letter.length);
    letters->ordinal = found->ordinal + 1;
    actor->losses->dead_letters +=
        rk_is_failure_code(0u - (uint32_t)letter.error, actor->drops_when_full);
    rk_store_release(&box->taken, ++letters->taken); /* pairs with rk_dead_letters_refresh() */
    return 0;
}

int rk_take_dead_letter(rk_actor *handle, void *data, size_t capacity, rk_dead_letter *letter)
{
    RK_PINNED rk_actor *actor = NULL;
    int status = rk_actor_lock(handle, &actor);
    if (status)
        return status;
    struct rk_shard *found = NULL;
    for (uint32_t left = actor->spreader.shards; left && !found; left--) {
        struct rk_shard *shard =
            &actor->shards[actor->recovery->next_dead_letter_shard++ % actor->spreader.shards];
        if (rk_shard_dead_letters_posted(shard).posted != shard->dead_letters.taken)
            found = shard;
    }
    status = found ? take(actor, found, data, capacity, letter)
                   : rk_fail_plainly(-EAGAIN, "there is no dead letter");
    actor->recovery->next_dead_letter_shard -= found && status; /* the same one comes next */
    rk_graph_unlock(actor->runtime);
    return status;
}
