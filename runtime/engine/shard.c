#include "engine/shard.h"

void rk_shard_init(struct rk_shard *shard, const struct rk_type *types, uint32_t type,
                   uint32_t blocks, const char *name)
{
    const struct rk_type *mine = &types[type];
    shard->type = mine;
    shard->name = name;
    shard->blocks = blocks;
    shard->view = (struct rk_shard_view){ .type = type,
                                          .kind = mine->kind,
                                          .hooks = mine->hooks,
                                          .max_outputs = mine->traits.max_outputs,
                                          .params_size = (uint32_t)mine->params.size,
                                          .meter.min_ns = UINT64_MAX };
    for (int port = 0; port < RK_MAX_PORTS; port++)
        shard->view.out_sizes[port] = (uint32_t)mine->out[port].size;
}

void rk_shard_write_report(struct rk_shard *shard)
{
    uint64_t words[RK_REPORT_WORDS];
    rk_shard_compose_report(&shard->view, 0, 0, words);
    for (int at = 0; at < RK_REPORT_WORDS; at++)
        rk_store_relaxed(&rk_shard_report(shard)->words[at],
                         words[at]); /* its writer is quiesced */
    rk_clock_report(&shard->view, rk_shard_report(shard));
}

uint32_t rk_shard_batch_for(const struct rk_shard *shard, size_t bytes, uint32_t most)
{
    size_t each = shard->view.max_outputs * (shard->view.out_sizes[0] + sizeof(rk_envelope));
    return (uint32_t)RK_MAX(1, RK_MIN(bytes / each, most));
}

static void post(struct rk_dead_letters *letters, const struct rk_dead_record *filled,
                 const void *payload)
{
    rk_dead_letters_refresh(letters);
    struct rk_dead_record *letter = rk_dead_letters_add(letters);
    if (!letter)
        return;
    uint64_t ordinal = letter->ordinal;
    *letter = *filled;
    letter->ordinal = ordinal;
    rk_copy_message(letter + 1, payload, letter->length);
    /* Pairs with the acquire in rk_shard_dead_letters_posted(). */
    rk_store_release(&letters->box->posted, rk_dead_letters_word(letters));
}

void rk_shard_post_dead_letter(struct rk_shard *shard, const struct rk_input *input, uint32_t index,
                               rk_envelope record, int32_t error)
{
    const struct rk_ring_view *ring = &input->ring;
    uint64_t position = input->next + index;
    struct rk_dead_record letter = { 0 };
    rk_dead_record_fill(&letter, record, input->port, error,
                        *rk_extra_at(ring, RK_EXTRA_TAG, position),
                        *rk_extra_at(ring, RK_EXTRA_TIME, position));
    post(&shard->view.dead_letters, &letter, rk_payload(ring, position));
}

void rk_shard_post_poison(struct rk_shard *shard, const struct rk_dead_record *poison)
{
    struct rk_dead_letters *letters = &shard->view.dead_letters;
    letters->ordinal = RK_MAX(letters->ordinal, letters->told);
    post(letters, poison, poison + 1);
}

struct rk_dead_letters rk_shard_dead_letters_posted(const struct rk_shard *shard)
{
    struct rk_dead_letters letters = shard->dead_letters;
    /* Pairs with the release in rk_shard_post_dead_letter() or rk_post_dead_letters(). */
    uint64_t word = rk_load_acquire(&rk_shard_dead_letter_ring(shard)->posted);
    letters.posted = letters.taken + (uint32_t)(word - letters.taken);
    letters.told = letters.ordinal + (uint32_t)((word >> 32) - letters.ordinal);
    return letters;
}

bool rk_shard_arm(struct rk_shard *shard, bool blocked)
{
    bool needs_barrier = false;
    for (uint32_t at = 0; !blocked && at < shard->view.input_count; at++) {
        struct rk_input *input = &shard->inputs[at];
        if (!input->waits_turn && input->ring.medium != RK_RING_ON_DEVICE)
            needs_barrier |= rk_ring_arm(&input->ring.owner->host, RK_RING_FILLED, input->next);
    }
    for (uint32_t at = 0; blocked && at < shard->view.route_count; at++) {
        struct rk_route *route = &shard->routes[at];
        if (route->ring.medium != RK_RING_ON_DEVICE &&
            rk_room(&route->ring, route->tail, route->consumed) < shard->view.max_outputs)
            needs_barrier |=
                rk_ring_arm(&route->ring.owner->host, RK_RING_DRAINED, route->consumed);
    }
    return needs_barrier;
}

void rk_shard_disarm(struct rk_shard *shard)
{
    for (uint32_t at = 0; at < shard->view.input_count; at++)
        rk_notifier_disarm(rk_ring_notifier(&shard->inputs[at].ring.owner->host, RK_RING_FILLED));
    for (uint32_t at = 0; at < shard->view.route_count; at++)
        rk_notifier_disarm(rk_ring_notifier(&shard->routes[at].ring.owner->host, RK_RING_DRAINED));
}
