/* Telling whether a client has written over its rings. Shards check the records that they take.
 * This checks the positions, as a wrong one could keep a ring full, or hide its records, for ever.
 *
 * Both ends may be at work, so each bound is read on the side of the position that makes it safe.
 */
#include "supervisor/clients/clients.h"

static bool is_before(uint64_t one, uint64_t other)
{
    return (int64_t)(one - other) < 0;
}

static const char *inspect_sender(const struct rk_ring *ring, uint64_t *position)
{
    const struct rk_ring_view *view = &ring->host;
    const uint64_t controls = rk_load_acquire(view->controls); /* pairs with rk_ring_append() */
    const uint64_t consumed = rk_ring_consumed(ring), index = rk_ring_index(ring);
    const bool front_is_missing = is_before(consumed, index) && !rk_ring_has_stamp(view, consumed);
    const uint64_t consumed_since = rk_ring_consumed(ring);
    if (rk_ring_is_damaged(ring))
        return "its ring has a record that no sender makes";
    if (is_before(index, *position) || is_before(consumed_since + view->mask + 1, index))
        return "its ring has a position that cannot be";
    if (front_is_missing && consumed == consumed_since)
        return "its ring lacks a record that it has announced";
    if (controls > index - RK_FIRST_POSITION + 1)
        return "its ring has a count that cannot be";
    *position = index;
    return NULL;
}

/* A receiver can be ahead of the index, which comes after the stamps and the inline record. */
static const char *inspect_receiver(const struct rk_ring *ring, uint64_t *position)
{
    const struct rk_ring_credits *credits = rk_ring_credits_of(&ring->host);
    const uint64_t furthest = ring->host.capacity + 1; /* the end of the stream needs no room */
    const uint64_t index = rk_ring_index(ring), consumed = rk_ring_consumed(ring);
    if (rk_ring_device_consumes(&ring->host) ||
        rk_load_relaxed(&credits->retains) || /* only compared */
        is_before(consumed + furthest, index) ||
        is_before(rk_ring_index(ring) + furthest, consumed))
        return "its ring has a position that cannot be";
    *position = consumed;
    return NULL;
}

static void note_drops(struct rk_link *link)
{
    const uint64_t word =
        rk_load_relaxed(&rk_ring_head_of(&link->rings->host)->drops); /* only counted */
    const uint64_t count = word >> RK_DROPS_SHIFT;
    if (word == rk_client_drops_word(count) && count > link->dropped)
        link->dropped = count;
}

const char *rk_client_inspect(struct rk_link *link, int64_t now)
{
    struct rk_client *client = link->client;
    const char *damage =
        client->has_diverged ? "a failover could not make its replies again" : NULL;
    for (uint32_t at = 0; link->attached && !damage && at < rk_link_ring_count(link); at++) {
        const uint64_t before = client->positions[at];
        damage = (link->spec.to ? inspect_sender : inspect_receiver)(&link->rings[at],
                                                                     &client->positions[at]);
        client->moved_at = client->positions[at] != before ? now : client->moved_at;
    }
    if (link->spec.to)
        note_drops(link);
    return damage;
}
