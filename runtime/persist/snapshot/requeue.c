/* Dealing a saved link's records out to the rings between other shards.
 *
 * A record goes to the consuming shard of its key. Which producing shard would have made it is not
 * known, as a handler may change the key. So all that a resharded actor had queued is read before
 * anything that it makes later. For readers that are actors, it waits until they have taken all of
 * that. A receiver reads each ring up to a record that is marked as ending a turn, and then the
 * rest; see rk_receiver_read_ahead(). */
#include "persist/snapshot/adapt.h"

struct requeuing {
    struct rk_adapted *adapted;
    const rk_actor *from, *to; /* NULL unless that end was resharded */
    const struct rk_saved_link *old;
    struct rk_saved_link *link;
    struct rk_writer *writers; /* one for each new ring */
    size_t *last_at;           /* where each one's last record starts */
};

/* What is left of an old ring. */
struct cursor {
    struct rk_reader in;
    uint32_t left; /* without the end of the stream */
    uint32_t controls;
};

/* A tick that has been taken is left out, as the ring's watermark has it. */
static struct cursor cursor_of(const struct rk_saved_ring *ring)
{
    struct cursor cursor = { ring->records, ring->count - ring->has_end };
    if (ring->first_is_taken && cursor.left) {
        (void)rk_image_get_record(&cursor.in);
        cursor.left--;
    }
    struct rk_reader ahead = cursor.in;
    for (uint32_t left = cursor.left; left; left--)
        cursor.controls += rk_image_get_record(&ahead).kind > RK_SAVED_END;
    return cursor;
}

static uint32_t ring_count(const struct rk_saved_link *link)
{
    return link->producers * link->consumers;
}

static bool is_ordered(const rk_snapshot *snapshot, uint32_t actor)
{
    return actor != RK_SAVED_NONE && snapshot->actors[actor].spread == RK_SPREAD_ORDERED;
}

static bool heeds_ticks_of(const rk_actor *actor, const struct rk_saved_link *link)
{
    return link->from == RK_SAVED_NONE ? rk_heeds_ticks(actor) : rk_heeds_watermarks(actor);
}

static bool are_watermarks_heeded_from(rk_actor *actor, uint64_t visit)
{
    if (actor->visit == visit)
        return false;
    actor->visit = visit;
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->spec.to && are_watermarks_heeded_from(link->spec.to, visit))
            return true;
    return rk_heeds_watermarks(actor);
}

static bool has_queued_controls(const struct rk_saved_link *link)
{
    for (uint32_t at = 0; at < ring_count(link); at++)
        if (cursor_of(&link->rings[at]).controls)
            return true;
    return false;
}

/* Such a record only passes the turn of an ordered stream on. */
static bool is_only_turn(const struct rk_saved_record *record)
{
    return record->kind == RK_SAVED_NOTICE && !(record->flags & RK_SAVED_ANSWER);
}

/* Turns are worked out anew, which takes a link in which no message waits for its turn. */
static int check_ordered(const struct requeuing *requeuing)
{
    const struct rk_saved_link *old = requeuing->old;
    for (uint32_t at = 0; at < ring_count(old); at++)
        for (struct cursor cursor = cursor_of(&old->rings[at]); cursor.left; cursor.left--) {
            const struct rk_saved_record record = rk_image_get_record(&cursor.in);
            if (!requeuing->from || !is_only_turn(&record))
                return rk_reshard_refuse(requeuing->from ? requeuing->from : requeuing->to,
                                         "messages of an ordered stream were on their way");
        }
    return 0;
}

static int check_link(const struct requeuing *requeuing, rk_actor *reader)
{
    const rk_snapshot *then = requeuing->adapted->original, *now = &requeuing->adapted->snapshot;
    const struct rk_saved_link *old = requeuing->old;
    for (uint32_t at = 0; requeuing->to && at < ring_count(old); at++)
        if (old->rings[at].first_is_taken && heeds_ticks_of(requeuing->to, old))
            return rk_reshard_refuse(requeuing->to, "a tick had reached only some of its keys");
    if (requeuing->from && reader && has_queued_controls(old) &&
        are_watermarks_heeded_from(reader, ++reader->runtime->visits))
        return rk_reshard_refuse(requeuing->from,
                                 "its ticks were on their way to an actor that heeds each one");
    if (is_ordered(then, old->from) || is_ordered(now, old->from) || is_ordered(then, old->to) ||
        is_ordered(now, old->to))
        return check_ordered(requeuing);
    return 0;
}

static void append(const struct requeuing *requeuing, uint32_t producer, uint32_t consumer,
                   struct rk_saved_record record)
{
    const uint32_t at = producer * requeuing->link->consumers + consumer;
    struct rk_saved_ring *ring = &requeuing->link->rings[at];
    record.flags &= ~(uint32_t)RK_SAVED_TURN;
    requeuing->last_at[at] = requeuing->writers[at].size;
    rk_image_put_record(&requeuing->writers[at], &record);
    ring->count++;
    ring->has_end |= record.kind == RK_SAVED_END;
    ring->has_params |= record.kind == RK_SAVED_PARAMS;
}

static uint32_t pick_consumer(const struct requeuing *requeuing, uint32_t old, uint64_t key)
{
    return requeuing->to ? rk_new_shard_of(requeuing->to, old, key) : old;
}

/* Moves the records before the next control record, and returns that one, if there is one. */
static struct rk_saved_record move_until_control(const struct requeuing *requeuing,
                                                 uint32_t producer, uint32_t old_consumer,
                                                 struct cursor *cursor)
{
    struct rk_saved_record record = { 0 };
    while (cursor->left && record.kind < RK_SAVED_END) {
        record = rk_image_get_record(&cursor->in);
        cursor->left--;
        if (record.kind < RK_SAVED_END && !is_only_turn(&record))
            append(requeuing, producer, pick_consumer(requeuing, old_consumer, record.key), record);
    }
    cursor->controls -= record.kind > RK_SAVED_END;
    return record;
}

/* Each ring of a producer gets each control, so the last ones that wait in them are the same, and
 * the rings are merged from one control to the next. A control that some shards have taken and
 * others have not would reach some keys twice. The watermarks of resharded producers are left out,
 * as one's would come before another's older messages. */
static int move_records_of(const struct requeuing *requeuing, uint32_t old_producer)
{
    const struct rk_saved_link *old = requeuing->old;
    const uint32_t producer = rk_heir_of(old_producer, requeuing->link->producers);
    struct cursor cursors[RK_MAX_SHARDS];
    uint32_t most = 0;
    for (uint32_t at = 0; at < old->consumers; at++) {
        cursors[at] = cursor_of(&old->rings[old_producer * old->consumers + at]);
        most = RK_MAX(most, cursors[at].controls);
    }
    for (uint32_t to_come = most + 1; to_come-- > 0;) {
        struct rk_saved_record control = { 0 };
        uint32_t behind = 0;
        for (uint32_t at = 0; at < old->consumers; at++)
            if (cursors[at].controls == to_come) {
                control = move_until_control(requeuing, producer, at, &cursors[at]);
                behind++;
            }
        if (requeuing->to && behind < old->consumers &&
            (control.kind == RK_SAVED_PARAMS || heeds_ticks_of(requeuing->to, old)))
            return rk_reshard_refuse(requeuing->to,
                                     "a tick or new params had reached only some of its shards");
        for (uint32_t at = 0; to_come && !requeuing->from && at < requeuing->link->consumers;
             at++) {
            if (control.kind == RK_SAVED_PARAMS && requeuing->link->rings[at].has_params)
                return rk_fail(-EBADMSG, "the snapshot has two changes of params in one link");
            append(requeuing, producer, at, control);
        }
    }
    return 0;
}

/* How many of a receiver's ring's records are from still earlier shards. */
static uint32_t count_ahead(const struct rk_saved_ring *ring)
{
    struct rk_reader in = ring->records;
    uint32_t count = 0;
    for (uint32_t at = 0; at < ring->count; at++)
        count = rk_image_get_record(&in).flags & RK_SAVED_TURN ? at + 1 : count;
    return count;
}

static bool has_two_generations(const struct requeuing *requeuing)
{
    const struct rk_saved_link *old = requeuing->old;
    if (old->to != RK_SAVED_NONE || is_ordered(requeuing->adapted->original, old->from))
        return false;
    bool has_earlier = false, has_later = false;
    for (const struct rk_saved_ring *ring = old->rings; ring < old->rings + old->producers;
         ring++) {
        const uint32_t ahead = count_ahead(ring);
        has_earlier |= ahead > 0;
        has_later |= ahead < ring->count - ring->has_end;
    }
    return has_earlier && has_later;
}

/* A receiver can put the records of only one set of shards first. So those of two are lined up in
 * one ring, which grows to hold them. */
static void line_up_generations(const struct requeuing *requeuing)
{
    const struct rk_saved_link *old = requeuing->old;
    struct cursor cursors[RK_MAX_SHARDS];
    for (uint32_t at = 0; at < old->producers; at++) {
        cursors[at] = cursor_of(&old->rings[at]);
        for (uint32_t ahead = count_ahead(&old->rings[at]); ahead; ahead--, cursors[at].left--)
            append(requeuing, 0, 0, rk_image_get_record(&cursors[at].in));
    }
    for (uint32_t at = 0; at < old->producers; at++)
        for (; cursors[at].left; cursors[at].left--)
            append(requeuing, 0, 0, rk_image_get_record(&cursors[at].in));
}

static int move_records(const struct requeuing *requeuing)
{
    int status = 0;
    if (has_two_generations(requeuing))
        line_up_generations(requeuing);
    else
        for (uint32_t at = 0; !status && at < requeuing->old->producers; at++)
            status = move_records_of(requeuing, at);
    return status;
}

static void put_old_outputs_first(const struct requeuing *requeuing)
{
    const struct rk_saved_link *link = requeuing->link;
    if (!requeuing->from || link->producers == 1 || rk_image_is_empty(link))
        return;
    if (link->to != RK_SAVED_NONE)
        requeuing->adapted->snapshot.actors[link->from].flags |= RK_SAVED_AWAITS_READERS;
    for (uint32_t at = 0; link->to == RK_SAVED_NONE && at < link->producers; at++)
        if (link->rings[at].count && !requeuing->writers[at].out_of_memory)
            rk_image_add_flags(requeuing->writers[at].bytes + requeuing->last_at[at],
                               RK_SAVED_TURN);
}

/* Whether a new ring takes the place of the old ring `at`, alone or with others. */
static bool replaces(const struct requeuing *requeuing, uint32_t made, uint32_t at)
{
    const uint32_t consumers = requeuing->link->consumers, old = requeuing->old->consumers;
    return (requeuing->from || at / old == made / consumers) &&
           (requeuing->to || at % old == made % consumers);
}

/* Whether such an old ring had anything left, if only its end. */
static bool was_unfinished(const struct requeuing *requeuing, uint32_t made)
{
    for (uint32_t at = 0; at < ring_count(requeuing->old); at++)
        if (replaces(requeuing, made, at) && requeuing->old->rings[at].count)
            return true;
    return false;
}

static uint64_t count_untaken_controls(const struct rk_saved_ring *ring)
{
    return cursor_of(ring).controls + (ring->has_end && ring->count > ring->first_is_taken);
}

/* A ring goes on from the watermark of the old one that was furthest behind. Resharded producers
 * hold the clock there until they have told of theirs. */
static void inherit_watermark(const struct requeuing *requeuing, uint32_t made)
{
    const struct rk_saved_link *old = requeuing->old;
    struct rk_saved_ring *ring = &requeuing->link->rings[made];
    const struct rk_saved_ring *last = NULL;
    bool has_watermarks = false;
    for (uint32_t at = 0; at < ring_count(old); at++) {
        const struct rk_saved_ring *other = &old->rings[at];
        if (!replaces(requeuing, made, at))
            continue;
        has_watermarks |= other->holds_clock || (requeuing->from && cursor_of(other).controls);
        if (!last ||
            (requeuing->from ? other->watermark < last->watermark
                             : count_untaken_controls(other) > count_untaken_controls(last)))
            last = other;
    }
    if (!last)
        return;
    ring->watermark = last->watermark;
    ring->has_told_time = last->has_told_time;
    ring->holds_clock = requeuing->from ? has_watermarks : last->holds_clock;
}

/* A consumer that is amid its end has taken the ends of all its rings. One of them stands for that
 * sweep. */
static void finish_rings(const struct requeuing *requeuing)
{
    const rk_snapshot *now = &requeuing->adapted->snapshot;
    const struct rk_saved_link *old = requeuing->old, *link = requeuing->link;
    for (uint32_t at = 0; at < ring_count(link); at++) {
        const uint32_t producer = at / link->consumers, consumer = at % link->consumers;
        const bool is_finishing =
            link->to != RK_SAVED_NONE &&
            now->actors[link->to].shards[consumer].phase == RK_SAVED_FINISHING;
        if (rk_image_has_ended(now, link, producer) && was_unfinished(requeuing, at) &&
            !(is_finishing && producer)) {
            append(requeuing, producer, consumer, (struct rk_saved_record){ RK_SAVED_END });
            link->rings[at].first_is_taken = is_finishing;
        }
        inherit_watermark(requeuing, at);
        link->rings[at].ordinal =
            old->rings[(size_t)rk_heir_of(producer, old->producers) * old->consumers].ordinal;
        link->rings[at].records = rk_reader_of(&requeuing->writers[at]);
    }
}

/* The shard of an ordered actor that gets the next message from its one open feed. */
static uint32_t next_turn(const struct requeuing *requeuing)
{
    const rk_snapshot *then = requeuing->adapted->original;
    uint64_t ordinal = 0;
    for (const struct rk_saved_link *feed = then->links; feed < then->links + then->link_count;
         feed++)
        if (feed->to == requeuing->old->from && !feed->closed)
            ordinal = feed->from == RK_SAVED_NONE ? feed->messages : feed->rings->ordinal;
    return rk_pick_shard(requeuing->from->spreader, 0, ordinal);
}

static int set_turns(const struct requeuing *requeuing)
{
    const rk_snapshot *now = &requeuing->adapted->snapshot;
    struct rk_saved_link *link = requeuing->link;
    uint8_t *turns = rk_adapted_allocate(requeuing->adapted, link->consumers, 4);
    uint32_t turn = RK_SAVED_NONE;
    if (is_ordered(now, link->from) && !requeuing->from)
        turn = rk_image_number(requeuing->old->turns, 0); /* as they have all caught up */
    else if (is_ordered(now, link->from) && !rk_image_has_ended(now, link, 0))
        turn = next_turn(requeuing);
    for (size_t at = 0; turns && at < link->consumers; at++)
        rk_encode(turns + 4 * at, turn, 4);
    link->turns = turns;
    return turns ? 0 : -ENOMEM;
}

int rk_requeue(struct rk_adapted *adapted, const rk_actor *from, const rk_actor *to,
               rk_actor *reader, struct rk_saved_link *link)
{
    const struct rk_saved_link old = *link;
    struct requeuing requeuing = { adapted, from, to, &old, link };
    int status = check_link(&requeuing, reader);
    if (status)
        return status;
    link->producers = from ? from->spreader.shards : old.producers;
    link->consumers = to ? to->spreader.shards : old.consumers;
    link->rings = rk_adapted_allocate(adapted, ring_count(link), sizeof *link->rings);
    requeuing.writers = rk_adapted_allocate(adapted, ring_count(link), sizeof *requeuing.writers);
    requeuing.last_at = rk_adapted_allocate(adapted, ring_count(link), sizeof *requeuing.last_at);
    if (!link->rings || !requeuing.writers || !requeuing.last_at)
        return -ENOMEM;
    status = move_records(&requeuing);
    put_old_outputs_first(&requeuing);
    finish_rings(&requeuing);
    const int kept = rk_adapted_keep(adapted, requeuing.writers, ring_count(link));
    return kept ? kept : status ? status : set_turns(&requeuing);
}
