/* Rows and tickets for a chunk of a keyed lane actor.
 *
 * Workers look their rows up side by side. Then, in the order of the chunks, new keys take rows and
 * every message draws a ticket from a counter that its key's hash picks. It runs when that ticket
 * is served. So each key keeps its order, while different keys run in all workers at once. */
#ifndef RK_DEVICE_GPU_ROWS_CUH
#define RK_DEVICE_GPU_ROWS_CUH

#include "block.cuh"

/* A ticket is its number, with its counter above that, and this if the row is a new one. */
enum : uint32_t { RK_TICKET_CLAIMED = 1u << 31 };

RK_INLINE uint32_t rk_counter_of(uint32_t ticket)
{
    return (ticket >> 16) % RK_TICKET_COUNTERS;
}

/* This lane's message in each group of 32. */
struct rk_keys {
    uint32_t tickets[RK_GROUPS]; /* without their numbers, until they are drawn */
    uint32_t peers[RK_GROUPS];   /* lanes with the same counter; none if no handler will run */
    uint32_t has_new;            /* some lane has */
};

/* Whether this lane's record in the group goes to a handler. */
RK_INLINE bool rk_lane_runs(uint32_t group, uint32_t count, uint32_t skipped)
{
    return group * RK_WARP + rk_lane() < count && !(skipped >> group & 1);
}

/* All groups probe the index together, and then compare their rows' keys together, so that their
 * loads overlap. The rare key whose hash leads to another's row counts as new for now. */
RK_INLINE struct rk_keys rk_look_up_rows(const struct rk_table &table, struct rk_stage *stage,
                                         uint32_t count, uint32_t skipped)
{
    struct rk_keys keys = {};
    uint64_t key[RK_GROUPS];
    uint32_t tag[RK_GROUPS], at[RK_GROUPS], row[RK_GROUPS];
    bool runs[RK_GROUPS], some_probe;
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++) {
        runs[group] = rk_lane_runs(group, count, skipped);
        key[group] = stage->envelopes[group * RK_WARP + rk_lane()].key;
        at[group] = tag[group] = rk_table_tag(key[group]);
    }
    do { /* two entries at a time; a lane that has found its own, or an empty one, stays there */
        uint64_t entries[RK_GROUPS][2];
#pragma unroll
        for (uint32_t group = 0; group < RK_GROUPS; group++) {
            entries[group][0] = rk_index_load(&table.index[at[group] & table.index_mask]);
            entries[group][1] = rk_index_load(&table.index[(at[group] + 1) & table.index_mask]);
        }
        some_probe = false;
#pragma unroll
        for (uint32_t group = 0; group < RK_GROUPS; group++) {
            const auto is_anothers = [&](uint64_t entry) {
                return ((uint32_t)(entry >> 32) != tag[group]) & ((uint32_t)entry != 0);
            };
            const uint64_t entry = entries[group][0], next = entries[group][1];
            const bool probes = runs[group] & is_anothers(entry) & is_anothers(next);
            row[group] = (uint32_t)(is_anothers(entry) ? next : entry) - 1;
            at[group] += probes ? 2 : 0;
            some_probe |= probes;
        }
    } while (rk_any(some_probe));
    /* One acquire for all loads, so that they overlap. Pairs with rk_index_store() and
     * rk_index_fill(). */
    RK_FENCE_IN_BLOCK(index_entries_read);
    uint64_t found[RK_GROUPS];
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++)
        found[group] = rk_only(runs[group] && row[group] != RK_NO_ROW)
                           ? rk_table_row(&table, row[group])->key
                           : ~key[group];
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++) {
        const uint32_t counter = runs[group] ? tag[group] % RK_TICKET_COUNTERS : RK_TICKET_COUNTERS;
        const uint32_t peers = __match_any_sync(RK_ALL_LANES, counter);
        keys.peers[group] = runs[group] ? peers : 0;
        keys.tickets[group] = counter << 16;
    }
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++) {
        stage->rows[group * RK_WARP + rk_lane()] =
            found[group] == key[group] ? row[group] : RK_NO_ROW;
        keys.has_new |= runs[group] && found[group] != key[group];
    }
    keys.has_new = rk_any(keys.has_new);
    return keys;
}

/* In the chunk's turn. An earlier chunk may have added a key since it was looked up. The chunk is
 * cut at the first new key without room, so that the table fills exactly as it would one message at
 * a time. Returns the new count. */
RK_INLINE uint32_t rk_claim_rows(struct rk_table *table, struct rk_stage *stage,
                                 struct rk_keys &keys, uint32_t count)
{
    static_assert(RK_GROUPS <= 2, "the loop picks between two groups");
#pragma unroll 1
    for (uint32_t group = 0; group * RK_WARP < count; group++) {
        const uint32_t message = group * RK_WARP + rk_lane();
        const bool looks =
            rk_only(message < count && (group ? keys.peers[RK_GROUPS - 1] : keys.peers[0])) &&
            stage->rows[message] == RK_NO_ROW;
        const uint64_t key = looks ? stage->envelopes[message].key : 0;
        uint32_t row = looks ? rk_table_find(table, key) : 0;
        const uint32_t lacking = rk_ballot(row == RK_NO_ROW);
        const uint32_t leader = rk_lowest(__match_any_sync(RK_ALL_LANES, key) & lacking);
        const bool leads = row == RK_NO_ROW && leader == rk_lane();
        const uint32_t leaders = rk_ballot(leads), rank = rk_rank_among(leaders);
        const uint32_t room = rk_uniform(rk_table_room(table));
        if (leads && rank < room) {
            row = rk_table_claim(table, key, rank);
            (group ? keys.tickets[RK_GROUPS - 1] : keys.tickets[0]) |= RK_TICKET_CLAIMED;
        }
        const uint32_t leaders_row = rk_from_lane(leader, row);
        if (looks)
            stage->rows[message] = row == RK_NO_ROW ? leaders_row : row;
        if (const uint32_t refused = rk_ballot(leads && rank == room))
            count = group * RK_WARP + rk_lowest(refused);
        RK_WARP_SYNC(rows_claimed);
        if (rk_first_lane())
            rk_table_grow(table, min(__popc(leaders), room));
        RK_WARP_REJOIN(table_grown);
    }
    return count;
}

/* In the chunk's turn. */
RK_INLINE void rk_draw_tickets(struct rk_stage *stage, const struct rk_keys &keys, uint32_t count)
{
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++) {
        const uint32_t message = group * RK_WARP + rk_lane();
        const uint32_t peers = keys.peers[group] & rk_ballot(message < count);
        const bool draws = peers >> rk_lane() & 1;
        uint16_t *drawn = &rk_block.tickets_drawn[rk_counter_of(keys.tickets[group])];
        uint16_t number = 0;
        if (rk_only(draws)) {
            number = *drawn + rk_rank_among(peers);
            stage->tickets[message] = keys.tickets[group] | number;
        }
        RK_WARP_SYNC(tickets_read);
        if (peers >> rk_lane() == 1)
            *drawn = number + 1;
        RK_WARP_SYNC(tickets_drawn);
    }
}

/* Pairs with the release in rk_serve_next_ticket(): the key's last message has left its row. */
RK_INLINE bool rk_ticket_is_served(uint32_t ticket)
{
    return RK_ACQUIRE_SHARED(ticket_awaited, &rk_block.tickets_served[rk_counter_of(ticket)]) ==
           (uint16_t)ticket;
}

/* Pairs with the acquire in rk_ticket_is_served(). */
RK_INLINE void rk_serve_next_ticket(uint32_t ticket)
{
    RK_RELEASE_SHARED(ticket_served, &rk_block.tickets_served[rk_counter_of(ticket)],
                      (uint16_t)(ticket + 1));
}

/* For a table that evicts. The round has dealt `offset` records before the chunk. */
RK_INLINE void rk_stamp_rows(const struct rk_shard_view *shard, const struct rk_stage *stage,
                             uint32_t count, uint32_t skipped, uint32_t offset)
{
#pragma unroll 1
    for (uint32_t group = 0; group < RK_GROUPS; group++) {
        const uint32_t message = group * RK_WARP + rk_lane();
        if (rk_only(rk_lane_runs(group, count, skipped)))
            rk_row_note_use(&shard->table, stage->rows[message],
                            shard->next_stamp + offset + message);
        rk_converge();
    }
}

/* rk_table_note_change() for a whole chunk, whose atomics overlap. */
RK_INLINE void rk_note_changed_rows(struct rk_table *table, const struct rk_stage *stage,
                                    uint32_t count, uint32_t skipped)
{
    uint32_t *const bits = table->changed_bits;
    if (!rk_uniform(bits != NULL))
        return;
    uint32_t row[RK_GROUPS], word[RK_GROUPS];
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++) {
        row[group] = stage->rows[group * RK_WARP + rk_lane()];
        word[group] = UINT32_MAX;
        if (rk_lane_runs(group, count, skipped))
            word[group] = rk_table_mark_change(bits, row[group]);
    }
    uint32_t lanes[RK_GROUPS], total = 0, first = 0;
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++)
        total += __popc(lanes[group] = rk_ballot(!(word[group] >> row[group] % 32 & 1)));
    if (!total)
        return;
    if (rk_first_lane())
        first = atomicAdd(&table->changed, total);
    first = rk_from_lane(0, first);
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++) {
        if (lanes[group] >> rk_lane() & 1)
            table->changed_rows[first + rk_rank_among(lanes[group])] = row[group];
        first += __popc(lanes[group]);
    }
}

#endif
