#include "backend/backend.h"

void rk_node_init(struct rk_node *node, const struct rk_type *types,
                  const struct rk_node_spec *spec)
{
    const struct rk_type *mine = &types[spec->type];
    node->type = mine;
    node->name = spec->name;
    node->blocks = spec->blocks;
    node->shard = (struct rk_shard){ .type = spec->type,
                                     .kind = mine->kind,
                                     .hooks = mine->hooks,
                                     .max_outputs = mine->traits.max_outputs,
                                     .params_size = (uint32_t)mine->params.size,
                                     .meter.min_ns = UINT64_MAX };
    for (int port = 0; port < RK_MAX_PORTS; port++)
        node->shard.out_sizes[port] = (uint32_t)mine->out[port].size;
}

uint32_t rk_node_batch_for(const struct rk_node *node, size_t bytes, uint32_t most)
{
    size_t each = node->shard.max_outputs * (node->shard.out_sizes[0] + sizeof(rk_envelope));
    return (uint32_t)RK_MAX(1, RK_MIN(bytes / each, most));
}

static void post(struct rk_letters *letters, const struct rk_letter *filled, const void *payload)
{
    rk_letters_refresh(letters);
    struct rk_letter *letter = rk_letters_add(letters);
    if (!letter)
        return;
    uint64_t ordinal = letter->ordinal;
    *letter = *filled;
    letter->ordinal = ordinal;
    rk_copy_message(letter + 1, payload, letter->length);
    /* Pairs with the acquire in rk_member_letters_posted(). */
    rk_store_release(&letters->box->posted, rk_letters_word(letters));
}

void rk_node_post_letter(struct rk_node *node, const struct rk_input *input, uint32_t index,
                         int32_t error)
{
    const struct rk_ring_view *ring = &input->ring;
    uint64_t position = input->next + index;
    struct rk_letter letter = { 0 };
    rk_letter_fill(&letter, ring->envelopes[rk_slot(ring, position)], input->port, error,
                   *rk_extra_at(ring, RK_EXTRA_TAG, position),
                   *rk_extra_at(ring, RK_EXTRA_TIME, position));
    post(&node->shard.letters, &letter, rk_payload(ring, position));
}

void rk_node_post_poison(struct rk_node *node, const struct rk_letter *poison)
{
    struct rk_letters *letters = &node->shard.letters;
    letters->ordinal = RK_MAX(letters->ordinal, letters->told);
    post(letters, poison, poison + 1);
}

bool rk_node_arm(struct rk_node *node, bool blocked)
{
    bool needs_barrier = false;
    for (uint32_t at = 0; !blocked && at < node->shard.input_count; at++) {
        struct rk_input *input = &node->inputs[at];
        if (!input->waits_turn && input->ring.medium != RK_RING_ON_GPU)
            needs_barrier |= rk_bell_arm(&input->ring.owner->filled, input->next);
    }
    for (uint32_t at = 0; blocked && at < node->shard.route_count; at++) {
        struct rk_route *route = &node->routes[at];
        if (route->ring.medium != RK_RING_ON_GPU &&
            rk_room(&route->ring, route->tail, route->consumed) < node->shard.max_outputs)
            needs_barrier |= rk_bell_arm(&route->ring.owner->drained, route->consumed);
    }
    return needs_barrier;
}

void rk_node_disarm(struct rk_node *node)
{
    for (uint32_t at = 0; at < node->shard.input_count; at++)
        rk_bell_disarm(&node->inputs[at].ring.owner->filled);
    for (uint32_t at = 0; at < node->shard.route_count; at++)
        rk_bell_disarm(&node->routes[at].ring.owner->drained);
}
