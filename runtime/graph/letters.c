/* Reading dead letters. */
#include "base/error.h"
#include "graph/member.h"

struct rk_letters rk_member_letters_posted(const struct rk_member *member)
{
    struct rk_letters letters = member->letters;
    /* Pairs with the release in rk_node_post_letter() or rk_post_letters(). */
    uint64_t word = rk_load_acquire(&rk_member_letter_box(member)->posted);
    letters.posted = letters.taken + (uint32_t)(word - letters.taken);
    letters.told = letters.ordinal + (uint32_t)((word >> 32) - letters.ordinal);
    return letters;
}

static int take(const rk_actor *actor, struct rk_member *member, void *data, size_t capacity,
                rk_dead_letter *given)
{
    struct rk_letters *letters = &member->letters;
    struct rk_letter_box *box = rk_member_letter_box(member);
    const struct rk_letter *found = rk_letter_at(letters, box, letters->taken);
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
    rk_store_release(&box->taken, ++letters->taken); /* pairs with rk_letters_refresh() */
    return 0;
}

int rk_take_dead_letter(rk_actor *actor, void *data, size_t capacity, rk_dead_letter *letter)
{
    int status = rk_graph_lock(rk_runtime_of(actor));
    if (status)
        return status;
    struct rk_member *found = NULL;
    for (uint32_t left = actor->spreader.shards; left && !found; left--) {
        struct rk_member *member = &actor->members[actor->next_box++ % actor->spreader.shards];
        if (rk_member_letters_posted(member).posted != member->letters.taken)
            found = member;
    }
    status = found ? take(actor, found, data, capacity, letter)
                   : rk_fail_plainly(-EAGAIN, "there is no dead letter");
    actor->next_box -= found && status; /* the same one comes next */
    rk_graph_unlock(actor->runtime);
    return status;
}
