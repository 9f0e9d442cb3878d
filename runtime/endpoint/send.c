/* Sending messages, singly and in bursts. This is the hot path. */
#include "endpoint/sender.h"

enum { SAMPLE_PERIOD_NS = 160000, LONGEST_SAMPLE_INTERVAL = 1024, TRACE_PERIOD_NS = 4000000 };

enum { LONG_WAIT_NS = 40000 };

/* The bytes from which a sender prefetches its next slots for writing. */
enum { WORTH_CLAIMING = 256 };

/* Aims at one sample a period: every message at low rates, and never fewer than 1 in 1024. */
static void note_sample(rk_sender *sender, int64_t now)
{
    int64_t elapsed = now - sender->last_sampled;
    uint64_t interval = sender->sample_interval;
    if (elapsed < SAMPLE_PERIOD_NS / 2)
        interval = RK_MIN(2 * interval, LONGEST_SAMPLE_INTERVAL);
    else if (elapsed > 2 * SAMPLE_PERIOD_NS)
        interval = RK_MAX(1, interval * SAMPLE_PERIOD_NS / (uint64_t)elapsed);
    sender->is_streaming = elapsed < (int64_t)sender->sample_interval * RK_DENSE_GAP_NS;
    sender->sample_interval = (uint32_t)interval;
    sender->next_sample = sender->ordinal + interval;
    sender->last_sampled = now;
    /* A worker that rests could make it drop messages. */
    if (sender->is_streaming && sender->handle.link && !(sender->flags & RK_DROP_WHEN_FULL))
        for (uint32_t shard = 0; shard < sender->spreader.shards; shard++)
            rk_show_waits(&sender->routes[shard].ring.owner->waits);
}

/* Adds the send time and the deadline where they are due. `offered_at` is 0 unless the message had
 * to wait for room; a long wait is always sampled, so that it shows in the tail. */
static uint32_t add_times(rk_sender *sender, int64_t offered_at, int64_t max_age_ns,
                          uint64_t *extras)
{
    bool sampled = sender->ordinal >= sender->next_sample;
    if (!sampled && !offered_at && !max_age_ns)
        return 0;
    int64_t now = rk_now_ns(), sent = offered_at ? offered_at : now;
    if (sampled)
        note_sample(sender, now);
    sampled |= now - sent > LONG_WAIT_NS;
    bool traced = sampled && now - sender->last_traced >= TRACE_PERIOD_NS;
    if (traced)
        sender->last_traced = now;
    extras[RK_EXTRA_SENT] = ((uint64_t)sent & ~UINT64_C(1)) | traced; /* see rk_is_traced() */
    extras[RK_EXTRA_DEADLINE] = (uint64_t)rk_later(sent, max_age_ns);
    return (sampled ? RK_HAS(RK_EXTRA_SENT) : 0) | (max_age_ns ? RK_HAS(RK_EXTRA_DEADLINE) : 0);
}

static int refuse_length(const rk_sender *sender, size_t length)
{
    const struct rk_value_type *type = &sender->handle.message_type;
    return rk_fail(
        -EMSGSIZE,
        "a message of %zu bytes is too long for actor '%s', which takes %s, of %llu bytes", length,
        sender->handle.actor_name, type->name, (unsigned long long)type->size);
}

static void append(rk_sender *sender, struct rk_route *route, rk_envelope record,
                   const uint64_t *extras)
{
    record.mark |=
        sender->mark | (rk_ends_turn(sender->spreader, sender->ordinal) ? RK_MARK_TURN : 0);
    rk_ring_append(route, record, extras);
    sender->ordinal++;
}

/* Over the slots of the next messages that will find room and need no extras. */
static void open_cursor(rk_sender *sender)
{
    const struct rk_route *route = sender->routes;
    const struct rk_ring_view *ring = &route->ring;
    if (sender->spreader.shards > 1 || sender->max_age_ns || sender->tap || sender->seals ||
        sender->next_sample <= sender->ordinal)
        return;
    const uint32_t room =
        RK_MIN(rk_room(ring, route->tail, route->consumed), rk_slots_to_wrap(ring, route->tail));
    /* The program's own sends would miss another process's notice, and write no inline record. */
    rk_cursor_open(&sender->handle, ring,
                   (uint32_t)RK_MIN(sender->next_sample - sender->ordinal, room),
                   sender->handle.link && !ring->has_inline_record);
    sender->handle.cursor.mark = sender->mark | rk_lap_stamp(ring, route->tail);
    sender->cursor_start = route->tail;
}

static int drop(rk_sender *sender, const char *why)
{
    struct rk_link *link = sender->handle.link;
    if (link) /* relaxed, as both are only counted */
        rk_store_relaxed(&link->dropped, link->dropped + 1);
    else
        rk_store_relaxed(&rk_ring_head_of(&sender->routes->ring)->drops,
                         rk_client_drops_word(++sender->drops));
    return rk_fail_plainly(-ENOBUFS, why);
}

/* The ring has room, so once the message is in the journal nothing can keep it from being sent. */
static __attribute__((noinline)) int tap_one(rk_sender *sender, const rk_send_opts *opts,
                                             const void *data, size_t length, struct rk_wait *wait)
{
    bool drops = sender->flags & RK_DROP_WHEN_FULL;
    wait->timeout_ns = drops ? 0 : wait->timeout_ns;
    int status = sender->tap->wait(sender, length, wait);
    if (status == -EAGAIN && drops)
        return drop(sender, "the journal's buffer is full, so the message was dropped");
    if (!status)
        sender->tap->add(sender->tap, RK_RECORD_MESSAGE, opts, data, length, rk_now_ns());
    return status;
}

static __attribute__((noinline)) int send_one(rk_sender *sender, const rk_send_opts *opts,
                                              const void *data, size_t length, int64_t timeout_ns)
{
    int status = rk_sender_check(sender);
    if (status)
        return status;
    uint32_t shard = rk_pick_shard(sender->spreader, opts->key, sender->ordinal);
    struct rk_route *route = &sender->routes[shard];
    struct rk_wait wait = { .timeout_ns = timeout_ns };
    if (length > route->ring.stride)
        return refuse_length(sender, length);
    if (!rk_ring_room(route, 1)) {
        if (sender->flags & RK_DROP_WHEN_FULL)
            return drop(sender, "the actor's ring is full, so the message was dropped");
        status = rk_sender_wait_for_room(sender, shard, &wait);
        if (status)
            return status;
    }
    if (RK_UNLIKELY(sender->tap) && (status = tap_one(sender, opts, data, length, &wait)))
        return status;

    uint64_t extras[RK_EXTRA_COUNT] = {
        [RK_EXTRA_TAG] = opts->tag, [RK_EXTRA_TIME] = (uint64_t)opts->time
    };
    uint32_t mark = add_times(sender, wait.began,
                              opts->max_age_ns ? opts->max_age_ns : sender->max_age_ns, extras) |
                    (opts->tag ? RK_HAS(RK_EXTRA_TAG) : 0) |
                    (opts->time ? RK_HAS(RK_EXTRA_TIME) : 0);
    rk_copy_message(rk_payload(&route->ring, route->tail), data, length);
    append(sender, route, (rk_envelope){ opts->key, (uint32_t)length, mark }, extras);
    rk_sender_publish(sender, route, 1);
    open_cursor(sender);
    return 0;
}

static __attribute__((noinline)) int send_plain(rk_sender *sender, uint64_t key, const void *data,
                                                size_t length, int64_t timeout_ns)
{
    return send_one(sender, &(rk_send_opts){ .key = key }, data, length, timeout_ns);
}

int rk_send(rk_sender *sender, uint64_t key, const void *data, size_t length, int64_t timeout_ns)
{
    struct rk_route *route = sender->routes;
    const struct rk_ring_view *ring = &route->ring;
    if (RK_UNLIKELY(!rk_cursor_holds(&sender->handle, route->tail) || length > ring->stride ||
                    rk_load_relaxed(sender->attention) != sender->heeded))
        return send_plain(sender, key, data, length, timeout_ns);

    uint64_t position = route->tail++;
    if (sender->is_streaming && position + RK_IMPL_SLOTS_AHEAD - route->consumed < ring->capacity)
        rk_ring_claim_lines(ring, position + RK_IMPL_SLOTS_AHEAD);
    rk_copy_message(rk_payload(ring, position), data, length);
    rk_impl_stamp(ring->envelopes + rk_slot(ring, position), key, (uint32_t)length,
                  sender->handle.cursor.mark);
    rk_ring_publish(route, 1);
    if (RK_UNLIKELY(length >= WORTH_CLAIMING))
        rk_ring_claim_slots(route, 1, false);
    return 0;
}

__typeof__(rk_send) rk_impl_send __attribute__((alias("rk_send")));

int rk_send_with(rk_sender *sender, const rk_send_opts *given, const void *data, size_t length,
                 int64_t timeout_ns)
{
    rk_send_opts opts;
    if (RK_LIKELY(given && given->size == sizeof opts)) {
        opts = *given;
    } else {
        int status = rk_read_options(&opts, sizeof opts, given, "rk_send_opts");
        if (status)
            return status;
    }
    if (opts.time < 0 || opts.max_age_ns < 0)
        return rk_fail(-EINVAL, "a message's time and max_age_ns may not be negative");
    return send_one(sender, &opts, data, length, timeout_ns);
}

/* With several shards the keys are not known yet, so every ring must have room for all. */
int rk_reserve(rk_sender *sender, size_t most, void **messages, size_t *count, int64_t timeout_ns)
{
    struct rk_route *first = sender->routes;
    struct rk_wait wait = { .timeout_ns = timeout_ns };
    *count = 0;
    int status = rk_sender_check(sender);
    if (!status && !most)
        status = rk_fail(-EINVAL, "rk_reserve() needs `most` to be at least 1");
    if (!status && (sender->stage || !rk_ring_room(first, 1)))
        status = rk_sender_wait_for_room(sender, RK_EVERY_SHARD, &wait);
    if (!status && RK_UNLIKELY(sender->tap))
        status = sender->tap->wait(sender, first->ring.stride, &wait);
    if (status)
        return status;

    uint32_t room =
        sender->stage ? sender->stage_count : rk_slots_to_wrap(&first->ring, first->tail);
    room = (uint32_t)RK_MIN(room, most);
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++) {
        uint32_t free_slots = rk_ring_room(&sender->routes[shard], room);
        room = RK_MIN(room, free_slots);
    }
    if (RK_UNLIKELY(sender->tap)) /* rk_commit() cannot wait for it */
        room = sender->tap->room(sender->tap, first->ring.stride, room);
    *messages = sender->stage ? sender->stage : rk_payload(&first->ring, first->tail);
    *count = sender->reserved = room;
    return 0;
}

/* A burst whose payloads are in their slots. Its records from `first` on lack their envelopes. */
struct burst {
    rk_envelope *slots;
    const uint64_t *keys;
    const uint32_t *lengths;
    uint32_t first, count, stride, mark;
};

static inline rk_envelope envelope_in(struct burst burst, uint32_t at)
{
    return (rk_envelope){ burst.keys ? burst.keys[at] : 0,
                          burst.lengths ? burst.lengths[at] : burst.stride, burst.mark };
}

RK_INLINE void stamp_run(const struct rk_route *route, struct burst burst, uint32_t head,
                         uint32_t end)
{
    const rk_envelope record = envelope_in(burst, head);
    if (burst.keys || burst.lengths)
        for (uint32_t at = head + 1; at < end; at++)
            burst.slots[at] = envelope_in(burst, at);
    else
        rk_renew_envelopes(burst.slots + head + 1, end - head - 1, record);
    rk_impl_stamp(burst.slots + head, record.key, record.length,
                  record.mark | rk_run_stamp(&route->ring, route->tail, end - head, burst.lengths));
}

RK_INLINE void stamp_runs(const struct rk_route *route, struct burst burst)
{
    for (uint32_t head = burst.first, end; head < burst.count; head = end) {
        end = head + rk_longest_run(&route->ring, route->tail + head - burst.first);
        end = RK_MIN(end, burst.count);
        stamp_run(route, burst, head, end);
    }
}

/* A GPU's ring has no runs, because a worker may take over from the kernel at any record. Nor has a
 * client's, each of whose records is checked. */
RK_INLINE void stamp_each(const struct rk_route *route, struct burst burst)
{
    burst.mark |= rk_lap_stamp(&route->ring, route->tail);
    for (uint32_t at = burst.first; at < burst.count; at++) {
        rk_envelope record = envelope_in(burst, at);
        rk_impl_stamp(burst.slots + at, record.key, record.length, record.mark);
    }
}

RK_INLINE void commit_in_place(rk_sender *sender, uint32_t first, uint32_t count,
                               const uint64_t *keys, const uint32_t *lengths)
{
    struct rk_route *route = sender->routes;
    struct burst burst = { route->ring.envelopes + rk_slot(&route->ring, route->tail - first),
                           keys,
                           lengths,
                           first,
                           count,
                           route->ring.stride,
                           sender->mark };
    if (RK_LIKELY(sender->has_runs))
        stamp_runs(route, burst);
    else
        stamp_each(route, burst);
    route->tail += count - first;
    sender->ordinal += count - first;
}

static __attribute__((noinline)) void tap_burst(rk_sender *sender, size_t count,
                                                const uint64_t *keys, const uint32_t *lengths,
                                                const int64_t *times)
{
    const struct rk_route *first = sender->routes;
    const char *messages = sender->stage ? sender->stage : rk_payload(&first->ring, first->tail);
    int64_t now = rk_now_ns();
    for (size_t at = 0; at < count; at++)
        sender->tap->add(
            sender->tap, RK_RECORD_MESSAGE,
            &(rk_send_opts){ .key = keys ? keys[at] : 0, .time = times ? times[at] : 0 },
            messages + at * first->ring.stride, lengths ? lengths[at] : first->ring.stride, now);
}

/* For a burst that has times, or several shards. */
static __attribute__((noinline)) void commit_with_care(rk_sender *sender, uint32_t count,
                                                       const uint64_t *keys,
                                                       const uint32_t *lengths,
                                                       const int64_t *times)
{
    uint32_t stride = sender->routes->ring.stride, tails[RK_MAX_SHARDS];
    uint64_t extras[RK_EXTRA_COUNT] = { 0 };
    const uint32_t shards = sender->spreader.shards;
    uint32_t mark = add_times(sender, 0, sender->max_age_ns, extras), at = 0;
    for (uint32_t shard = 0; shard < shards; shard++)
        tails[shard] = (uint32_t)sender->routes[shard].tail;
    for (; at < count && (mark || times || sender->stage); at++) {
        rk_envelope record = { keys ? keys[at] : 0, lengths ? lengths[at] : stride, mark };
        if (times && (extras[RK_EXTRA_TIME] = (uint64_t)times[at]))
            record.mark |= RK_HAS(RK_EXTRA_TIME);
        struct rk_route *route =
            &sender->routes[rk_pick_shard(sender->spreader, record.key, sender->ordinal)];
        if (sender->stage)
            rk_copy_message(rk_payload(&route->ring, route->tail),
                            sender->stage + (size_t)at * stride, record.length);
        append(sender, route, record, extras);
        mark &= ~RK_HAS(RK_EXTRA_SENT);
    }
    commit_in_place(sender, at, count, keys, lengths);
    rk_handle_begin_step(&sender->handle);
    for (uint32_t shard = 0; shard < shards; shard++) {
        const struct rk_route *route = &sender->routes[shard];
        if ((uint32_t)route->tail != tails[shard])
            rk_ring_publish(route, (uint32_t)route->tail - tails[shard]);
    }
    for (uint32_t shard = 0; sender->seals && shard < shards; shard++)
        rk_ring_seal(&sender->routes[shard], (uint32_t)sender->routes[shard].tail - tails[shard]);
    rk_handle_end_step(&sender->handle);
}

RK_INLINE bool needs_care(const rk_sender *sender)
{
    return sender->stage || sender->max_age_ns || sender->ordinal >= sender->next_sample;
}

RK_INLINE void claim_next_slots(const rk_sender *sender, uint32_t count, uint32_t length,
                                bool with_envelopes)
{
    if ((size_t)count * length >= WORTH_CLAIMING)
        rk_ring_claim_slots(sender->routes, count, with_envelopes);
}

RK_INLINE void commit_and_publish(rk_sender *sender, uint32_t count, const uint64_t *keys,
                                  const uint32_t *lengths)
{
    commit_in_place(sender, 0, count, keys, lengths);
    rk_sender_publish(sender, sender->routes, count);
}

static __attribute__((noinline)) int commit_any(rk_sender *sender, size_t count,
                                                const uint64_t *keys, const uint32_t *lengths,
                                                const int64_t *times)
{
    uint32_t stride = sender->routes->ring.stride;
    int status = rk_check_process(sender->handle.generation);
    if (status)
        return status;
    if (count > sender->reserved)
        return rk_fail(-EINVAL, "cannot commit %zu messages: %u are reserved", count,
                       sender->reserved);
    uint32_t shortfall = 0;
    for (size_t at = 0; lengths && at < count; at++) {
        if (lengths[at] > stride)
            return refuse_length(sender, lengths[at]);
        shortfall |= lengths[at] ^ stride;
    }
    for (size_t at = 0; times && at < count; at++)
        if (times[at] < 0)
            return rk_fail(-EINVAL, "a message's time may not be negative");
    lengths = shortfall ? lengths : NULL; /* whole messages take less work at both ends */
    sender->reserved = 0;
    if (!count)
        return 0;
    if (RK_UNLIKELY(sender->tap))
        tap_burst(sender, count, keys, lengths, times);

    if (times || needs_care(sender))
        commit_with_care(sender, (uint32_t)count, keys, lengths, times);
    else if (keys || lengths)
        commit_and_publish(sender, (uint32_t)count, keys, lengths);
    else /* so that its loops test neither */
        commit_and_publish(sender, (uint32_t)count, NULL, NULL);
    if (!sender->stage)
        claim_next_slots(sender, (uint32_t)count, lengths ? lengths[0] : stride, keys || lengths);
    return 0;
}

/* The fast path is for one run of whole messages. Saving registers takes stores, which queue behind
 * those of the payloads and delay the stamps. So this path needs few registers. */
int rk_commit(rk_sender *sender, size_t count, const uint64_t *keys, const uint32_t *lengths)
{
    struct rk_route *route = sender->routes;
    if (RK_UNLIKELY(lengths || !count || count > sender->reserved || sender->tap ||
                    needs_care(sender) || sender->handle.generation != rk_fork_generation ||
                    !sender->has_runs || count > rk_longest_run(&route->ring, route->tail)))
        return commit_any(sender, count, keys, lengths, NULL);
    sender->reserved = 0;
    const struct burst burst = { .slots =
                                     route->ring.envelopes + rk_slot(&route->ring, route->tail),
                                 .keys = keys,
                                 .stride = route->ring.stride,
                                 .mark = sender->mark };
    stamp_run(route, burst, 0, (uint32_t)count);
    route->tail += count;
    sender->ordinal += count;
    rk_ring_publish(route, (uint32_t)count);
    claim_next_slots(sender, (uint32_t)count, route->ring.stride, keys);
    return 0;
}

int rk_commit_timed(rk_sender *sender, size_t count, const uint64_t *keys, const uint32_t *lengths,
                    const int64_t *times)
{
    return commit_any(sender, count, keys, lengths, times);
}
