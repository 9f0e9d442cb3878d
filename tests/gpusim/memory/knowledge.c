#include "memory/knowledge.h"

#include <stdlib.h>

enum { OWNER_BITS = 6, SMALL_SET = 30 };

/* Facts are sorted by owner, newest first, and no two of one owner share a lane. */
struct draft {
    const struct fact *facts;
    uint32_t count;
    uint64_t floor, view;
};

static struct fact *scratch;
static uint32_t scratch_capacity;
static uint64_t last_serial;

/* Sets come and go at every barrier, and under a sanitizer malloc is slow. */
static struct knowledge *spare_sets[1024];
static uint32_t spare_count;

static uint32_t block_owner(uint32_t block_serial)
{
    return block_serial << OWNER_BITS;
}

static uint32_t warp_owner(uint32_t thread)
{
    return block_owner(thread >> THREAD_BITS) + 1 + thread % (1 << THREAD_BITS) / 32;
}

void knowledge_drop(struct knowledge *set)
{
    if (!set || --set->references > 0)
        return;
    if (set->count <= SMALL_SET && spare_count < COUNT_OF(spare_sets))
        spare_sets[spare_count++] = set;
    else
        free(set);
}

static struct knowledge *publish(struct draft draft)
{
    struct knowledge *set =
        draft.count <= SMALL_SET && spare_count > 0
            ? spare_sets[--spare_count]
            : allocate(1, sizeof *set + larger(draft.count, SMALL_SET) * sizeof(struct fact));
    *set = (struct knowledge){ 1, draft.count, ++last_serial, draft.floor, draft.view };
    for (uint32_t i = 0; i < draft.count; i++)
        set->facts[i] = draft.facts[i];
    return set;
}

static struct draft draft_of(const struct knowledge *set)
{
    return set ? (struct draft){ set->facts, set->count, set->floor, set->view }
               : (struct draft){ 0 };
}

/* Builds the union in `scratch`, and says whether `b` added anything to `a`. */
static bool unite(struct draft a, struct draft b, struct draft *result)
{
    if (!scratch || a.count + b.count > scratch_capacity) {
        scratch_capacity = 2 * (a.count + b.count);
        scratch = reallocate(scratch, scratch_capacity, sizeof *scratch);
    }
    *result = (struct draft){ scratch, 0, larger(a.floor, b.floor), larger(a.view, b.view) };
    bool added = b.floor > a.floor || b.view > a.view;
    uint32_t owner = UINT32_MAX, covered = 0;
    uint64_t block_time = 0;
    for (uint32_t i = 0, j = 0; i < a.count || j < b.count;) {
        bool from_b = i == a.count || (j < b.count && (b.facts[j].owner != a.facts[i].owner
                                                           ? b.facts[j].owner < a.facts[i].owner
                                                           : b.facts[j].time > a.facts[i].time));
        struct fact fact = from_b ? b.facts[j++] : a.facts[i++];
        if (fact.owner >> OWNER_BITS != owner >> OWNER_BITS)
            block_time = result->floor;
        if (fact.owner != owner)
            covered = 0;
        owner = fact.owner;
        fact.lanes &= ~covered;
        if (!fact.lanes || fact.time <= block_time)
            continue;
        covered |= fact.lanes;
        if (owner % (1 << OWNER_BITS) == 0)
            block_time = fact.time;
        scratch[result->count++] = fact;
        added |= from_b;
    }
    return added;
}

static void add(struct knowledge **to, struct draft more)
{
    struct draft result;
    if (!unite(draft_of(*to), more, &result))
        return;
    knowledge_drop(*to);
    *to = publish(result);
}

/* The lanes of a warp often make the same union, one after the other, so the last one is kept. */
static void add_set(struct knowledge **to, const struct knowledge *set)
{
    static uint64_t last_to, last_set;
    static struct knowledge *last_union;
    if ((*to)->serial == last_to && set->serial == last_set) {
        knowledge_assign(to, last_union);
        return;
    }
    last_to = (*to)->serial;
    last_set = set->serial;
    add(to, draft_of(set));
    knowledge_assign(&last_union, *to);
}

void knowledge_merge(struct knowledge **to, struct knowledge *set)
{
    if (!*to)
        *to = knowledge_keep(set);
    else if (set && set != *to)
        add_set(to, set);
}

void knowledge_add_block(struct knowledge **to, uint32_t block_serial, uint64_t time)
{
    add(to,
        (struct draft){ &(struct fact){ block_owner(block_serial), UINT32_MAX, time }, 1, 0, 0 });
}

void knowledge_add_lanes(struct knowledge **to, uint32_t first_thread, uint32_t lanes,
                         uint64_t time, uint64_t view)
{
    add(to, (struct draft){ &(struct fact){ warp_owner(first_thread), lanes, time }, 1, 0, view });
}

void knowledge_add_floor(struct knowledge **to, uint64_t time)
{
    add(to, (struct draft){ NULL, 0, time, time });
}

bool knowledge_covers(const struct knowledge *set, uint32_t thread, uint64_t time)
{
    if (!set)
        return false;
    if (time <= set->floor)
        return true;
    uint32_t block = block_owner(thread >> THREAD_BITS), warp = warp_owner(thread);
    uint32_t low = 0, high = set->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (set->facts[middle].owner < block)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < set->count && set->facts[low].owner <= warp; low++) {
        const struct fact *fact = &set->facts[low];
        if ((fact->owner == block || fact->owner == warp) && fact->lanes >> thread % 32 & 1 &&
            time <= fact->time)
            return true;
    }
    return false;
}
