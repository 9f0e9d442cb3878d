#include "persist/snapshot/access.h"

#include <stdlib.h>

#include "base/pages.h"
#include "endpoint/receiver.h"
#include "endpoint/sender.h"
#include "graph/connect.h"
#include "graph/rings.h"
#include "ring/handover.h"

static const uint32_t kinds[RK_SAVED_KINDS] = {
    [RK_SAVED_MESSAGE] = RK_RECORD_MESSAGE, [RK_SAVED_NOTICE] = RK_RECORD_NOTICE,
    [RK_SAVED_REFUSAL] = RK_RECORD_REFUSAL, [RK_SAVED_END] = RK_RECORD_END,
    [RK_SAVED_TICK] = RK_RECORD_TICK,       [RK_SAVED_PARAMS] = RK_RECORD_PARAMS,
    [RK_SAVED_IDLE] = RK_RECORD_IDLE
};

/* By the bit of a saved record's flags. Send times are only samples, and stay behind. */
static const uint32_t marks[] = { RK_HAS(RK_EXTRA_TAG), RK_HAS(RK_EXTRA_TIME),
                                  RK_HAS(RK_EXTRA_DEADLINE), RK_MARK_ANSWER, RK_MARK_TURN };

static_assert(RK_SAVED_ORIGINS == RK_MAX_ORIGIN + 1, "a saved origin fits a mark, and back");

static struct rk_shard_view *consumer_of(const struct rk_link *link, uint32_t index)
{
    return &link->spec.to->shards[index % link->consumers].view;
}

static struct rk_input *input_of(const struct rk_link *link, uint32_t index)
{
    if (!link->spec.to)
        return &((rk_receiver *)link->handle)->inputs[index];
    return rk_link_find_input(link, index);
}

/* NULL for a closed sender. */
static struct rk_route *route_of(const struct rk_link *link, uint32_t index)
{
    if (!link->spec.from)
        return link->handle ? &((rk_sender *)link->handle)->routes[index] : NULL;
    return rk_link_find_route(link, index);
}

/* ---- Reading. ---- */

static void read_producers(const struct rk_link *link, struct rk_cut *cut)
{
    cut->messages = link->identity ? link->identity->messages : 0;
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++) {
        const struct rk_route *route = route_of(link, at);
        cut->spans[at].end = route->tail;
        cut->spans[at].ordinal = route->ordinal;
        cut->messages += route->tail - RK_FIRST_POSITION - route->controls;
    }
}

/* A sweep holds back the credit for the record that began it, so that a drain waits for the sweep.
 * After a move or a failover every input's is held back, whatever record that was. */
static bool stands_for_sweep(const struct rk_link *link, uint32_t index,
                             const struct rk_input *input)
{
    const struct rk_ring *ring = &link->rings[index];
    const rk_actor *from = link->spec.from;
    const uint32_t sweep = consumer_of(link, index)->sweep & ~(uint32_t)RK_SWEEP_EVICT;
    const bool has_taken_end = from ? from->shards[index / link->consumers].view.ended &&
                                          input->next == route_of(link, index)->tail
                                    : link->has_end && input->next == rk_ring_index(ring);
    return rk_ring_consumed(ring) != input->next &&
           ((sweep & RK_SWEEP_END) || (sweep && !has_taken_end));
}

static void read_consumers(const struct rk_link *link, struct rk_cut *cut)
{
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++) {
        const struct rk_input *input = input_of(link, at);
        struct rk_ring_span *span = &cut->spans[at];
        span->first_is_taken = stands_for_sweep(link, at, input);
        span->first = input->next - span->first_is_taken;
        span->watermark = input->watermark;
        span->holds_clock = input->holds_clock;
        span->has_told_time = input->has_told_time;
        if (input->turn_step && !input->waits_turn)
            cut->turns[at % link->consumers] = at / link->consumers;
    }
}

/* These two return false if the handle moved meanwhile. If several rings give the same positions
 * twice, they all had them at one instant. A shard can be ahead of the index, having seen a stamp
 * or an inline record. */
static bool read_sender(const struct rk_link *link, struct rk_cut *cut)
{
    cut->messages = link->identity ? link->identity->messages : 0;
    cut->controls = link->identity ? link->identity->controls - link->has_end : 0;
    for (uint32_t at = 0; at < link->consumers; at++) {
        /* See rk_handle_begin_step(). Every ring gets every control. */
        uint64_t controls = rk_load_acquire(link->rings[at].host.controls);
        cut->spans[at].end = rk_ring_index(&link->rings[at]);
        cut->messages += cut->spans[at].end - RK_FIRST_POSITION - controls;
        cut->controls += at ? 0 : controls;
    }
    for (uint32_t at = 0; link->attached && at < link->consumers; at++) {
        const struct rk_ring_span *span = &cut->spans[at];
        if (rk_records_between(span->end, span->first + span->first_is_taken) ||
            (link->consumers > 1 && span->end != rk_ring_index(&link->rings[at])))
            return false;
    }
    return true;
}

static bool read_receiver(const struct rk_link *link, struct rk_cut *cut)
{
    const rk_receiver *receiver = link->handle;
    const rk_actor *from = link->spec.from;
    bool has_turns = from->spreader.pick == RK_PICK_IN_ORDER;
    uint32_t turn = rk_load_acquire(&receiver->turn); /* see rk_handle_begin_step() */
    for (uint32_t at = 0; at < link->producers; at++) {
        struct rk_ring_span *span = &cut->spans[at];
        span->first = rk_ring_consumed(&link->rings[at]);
        has_turns &= !from->shards[at].view.ended || span->first != span->end;
    }
    cut->turns[0] = has_turns ? turn : RK_SAVED_NONE;
    for (uint32_t at = 0; link->producers > 1 && at < link->producers; at++)
        if (cut->spans[at].first != rk_ring_consumed(&link->rings[at]))
            return false;
    return true;
}

static bool copy_if_sound(const struct rk_link *link, uint32_t at, uint64_t position,
                          rk_envelope *envelope)
{
    const struct rk_ring_view *ring = &link->rings[at].host;
    *envelope = rk_ring_copy_envelope(ring->envelopes + rk_slot(ring, position));
    return (envelope->mark & RK_MARK_STAMP) == rk_lap_stamp(ring, position) &&
           rk_record_is_sound(input_of(link, at), *envelope);
}

/* A client may stand still anywhere, for any time, so its cut is wherever each ring has got to. No
 * shard would go past a damaged record, so the cut does not either. */
static bool read_client(const struct rk_link *link, struct rk_cut *cut)
{
    for (uint32_t at = 0; at < link->consumers; at++) {
        struct rk_ring_span *span = &cut->spans[at];
        const uint64_t next = span->first + span->first_is_taken, index = rk_link_index(link, at);
        const uint64_t last = index - next <= link->rings[at].host.mask ? index : next;
        rk_envelope envelope;
        span->end = next;
        while (span->end != last && copy_if_sound(link, at, span->end, &envelope))
            span->end++;
    }
    return true;
}

static bool read_handle(const struct rk_link *link, struct rk_cut *cut)
{
    if (link->client)
        return read_client(link, cut);
    const struct rk_handle *handle = link->handle;
    if (!handle) /* only a sender's link outlasts its handle */
        return read_sender(link, cut);
    uint32_t steps = rk_load_acquire(&handle->steps); /* pairs with rk_handle_end_step() */
    return steps % 2 == 0 &&
           (link->spec.from ? read_receiver(link, cut) : read_sender(link, cut)) &&
           steps == rk_load_relaxed(&handle->steps); /* after the acquires of those two */
}

/* With the engines quiesced, a busy handle soon runs out of room or outputs, and stands still. */
int rk_access_read_cut(struct rk_link *link, struct rk_patience patience, struct rk_cut *cut)
{
    enum { TRIES_BEFORE_NAPPING = 64 };
    cut->controls = 0;
    memset(cut->spans, 0, rk_link_ring_count(link) * sizeof *cut->spans);
    for (uint32_t at = 0; at < link->consumers; at++)
        cut->turns[at] = RK_SAVED_NONE;
    if (link->spec.from)
        read_producers(link, cut);
    if (link->spec.to && link->attached)
        read_consumers(link, cut);
    for (uint32_t tries = 0; !(link->spec.from && link->spec.to) && !read_handle(link, cut);) {
        if (rk_patience_check(patience))
            return rk_fail(-ETIMEDOUT, "a thread stopped in the middle of a send or a receive, so "
                                       "the snapshot could not tell its position");
        if (++tries > TRIES_BEFORE_NAPPING)
            rk_nap(20 * RK_US);
    }
    /* Without a replay, a receiver may be ahead of the ring that replaced a lost GPU's. */
    for (struct rk_ring_span *span = cut->spans; span < cut->spans + rk_link_ring_count(link);
         span++)
        if (!link->attached || rk_records_between(span->end, span->first))
            span->first = span->end;
    return 0;
}

/* With failover the host has the unread records of a ring in device memory, and needs them too. */
int rk_access_open(struct rk_link *link, uint32_t index, struct rk_window *window)
{
    const struct rk_ring *ring = &link->rings[index];
    *window = (struct rk_window){ .link = link,
                                  .index = index,
                                  .route = { .ring = ring->host, .tail = RK_FIRST_POSITION } };
    window->route.ring.has_inline_record = false;
    if (ring->host.medium != RK_RING_ON_DEVICE)
        return 0;
    if (!ring->host_mirror && !(window->copy = rk_alloc_lines(ring->on_device.bytes)))
        return -ENOMEM;
    window->route.ring =
        rk_ring_view_at(ring, ring->host_mirror ? ring->host_mirror : window->copy);
    window->route.ring.controls = ring->host.controls;
    if (ring->host_mirror)
        return 0;
    struct rk_engine *device = ring->on_device.owner;
    return device->ops->download(device, window->copy, ring->on_device.native,
                                 ring->on_device.bytes);
}

void rk_access_close(struct rk_window *window)
{
    free(window->copy);
}

static uint64_t extra_of(const struct rk_ring_view *ring, uint64_t position, rk_envelope envelope,
                         int extra)
{
    return envelope.mark & RK_HAS(extra) ? *rk_extra_at(ring, extra, position) : 0;
}

static struct rk_saved_record describe(const struct rk_window *window, uint64_t position,
                                       rk_envelope envelope)
{
    const struct rk_ring_view *ring = &window->route.ring;
    struct rk_saved_record record = {
        .origin = (envelope.mark & RK_MARK_ORIGIN) >> RK_MARK_ORIGIN_SHIFT,
        .length = envelope.length,
        .key = envelope.key,
        .tag = extra_of(ring, position, envelope, RK_EXTRA_TAG),
        .time = rk_time_from(extra_of(ring, position, envelope, RK_EXTRA_TIME)),
        .deadline = rk_time_from(extra_of(ring, position, envelope, RK_EXTRA_DEADLINE)),
        .payload = rk_payload(ring, position)
    };
    while (record.kind < RK_SAVED_KINDS && kinds[record.kind] != (envelope.mark & RK_MARK_KIND))
        record.kind++;
    for (size_t bit = 0; bit < sizeof marks / sizeof *marks; bit++)
        record.flags |= envelope.mark & marks[bit] ? 1u << bit : 0;
    if (record.kind == RK_SAVED_PARAMS) { /* its sender leaves them alone until they are taken */
        record.payload = window->link->mailbox.host;
        record.length = (uint32_t)window->link->spec.to->type->params.size;
    }
    return record;
}

struct rk_saved_record rk_access_read(const struct rk_window *window, uint64_t position)
{
    const struct rk_ring_view *ring = &window->route.ring;
    return describe(window, position, ring->envelopes[rk_slot(ring, position)]);
}

int rk_access_read_untrusted(const struct rk_window *window, uint64_t position,
                             struct rk_saved_record *record)
{
    const struct rk_link *link = window->link;
    rk_envelope envelope;
    if (!copy_if_sound(link, window->index, position, &envelope))
        return rk_fail(-EPROTO,
                       "process %d damaged its ring to actor '%s' while that was being copied; "
                       "take the snapshot again",
                       (int)link->client->pid, link->spec.to->name);
    envelope.length = rk_payload_length(envelope); /* without a seal */
    *record = describe(window, position, envelope);
    return 0;
}

struct rk_saved_record rk_access_read_taken(const struct rk_window *window)
{
    const struct rk_shard_view *view = consumer_of(window->link, window->index);
    if (view->sweep & RK_SWEEP_END)
        return (struct rk_saved_record){ RK_SAVED_END };
    return (struct rk_saved_record){ RK_SAVED_TICK, .key = (uint64_t)RK_MAX(view->tick_time, 1) };
}

/* ---- Writing. ---- */

int rk_access_make_room(struct rk_link *link, uint32_t capacity)
{
    if (capacity <= link->rings->host.capacity)
        return 0;
    rk_runtime *runtime = rk_link_runtime(&link->spec);
    struct rk_link_spec spec = link->spec;
    struct rk_ring_shape shape;
    struct rk_ring *made = rk_alloc_lines(rk_link_ring_count(link) * sizeof *made);
    if (!made)
        return -ENOMEM;
    /* An edge only gets the slots. One between two GPUs holds many times its capacity, so a larger
     * capacity would grow again with every snapshot and restore. */
    if (!spec.from || !spec.to)
        spec.capacity = capacity;
    int status = 0;
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++) {
        const struct rk_ring_ends ends = rk_link_ends(link, at);
        status = rk_ring_choose_shape(&spec, ends, &shape);
        shape.least_slots = spec.from && spec.to ? rk_ring_least_slots(capacity) : 0;
        if (!status)
            status = rk_ring_make(runtime, shape, ends, NULL, &made[at]);
    }
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++) {
        if (!status)
            rk_ring_swap(&link->rings[at], &made[at]);
        if (!status && !spec.from)
            *route_of(link, at) = rk_link_route(link, 0, at);
        if (!status && !spec.to)
            *input_of(link, at) = rk_link_input(link, at, 0);
        rk_ring_free(&made[at]);
    }
    free(made);
    if (status)
        return status;
    link->spec.capacity = spec.capacity;
    rk_actor_rebind_links(rk_link_actor(&spec));
    rk_waiter_wake(&link->waiter); /* its handle may have armed a notifier of the old rings */
    return 0;
}

void rk_access_append(struct rk_window *window, const struct rk_saved_record *record)
{
    struct rk_route *route = &window->route;
    rk_sender *sender = window->link->handle;
    rk_envelope envelope = { record->key, record->length,
                             kinds[record->kind] | record->origin << RK_MARK_ORIGIN_SHIFT };
    const uint64_t extras[RK_EXTRA_COUNT] = { [RK_EXTRA_TAG] = record->tag,
                                              [RK_EXTRA_TIME] = (uint64_t)record->time,
                                              [RK_EXTRA_DEADLINE] = (uint64_t)record->deadline };
    for (size_t bit = 0; bit < sizeof marks / sizeof *marks; bit++)
        envelope.mark |= record->flags >> bit & 1 ? marks[bit] : 0;
    if (record->kind == RK_SAVED_MESSAGE)
        rk_copy_message(rk_payload(&route->ring, route->tail), record->payload, record->length);
    if (record->kind == RK_SAVED_PARAMS) {
        memcpy(window->link->mailbox.host, record->payload, record->length);
        envelope.length = 0;
        rk_ring_head_of(&route->ring)->wanted_released = route->tail + 1;
        if (sender)
            sender->params_sent_at[window->index] = route->tail + 1;
    }
    rk_ring_append(route, envelope, extras);
}

int rk_access_publish(struct rk_window *window, const struct rk_saved_ring *saved, bool has_ended)
{
    const struct rk_link *link = window->link;
    const struct rk_ring *ring = &link->rings[window->index];
    struct rk_route *route = route_of(link, window->index);
    if (route) {
        route->tail = window->route.tail;
        route->controls = window->route.controls;
        route->ordinal = saved->ordinal;
    }
    struct rk_input *input = input_of(link, window->index);
    input->next += saved->first_is_taken;
    input->watermark = saved->watermark;
    input->has_told_time = saved->has_told_time;
    input->holds_clock = saved->holds_clock || (input->holds_clock && !saved->has_told_time);
    if (has_ended && saved->count == saved->first_is_taken) {
        input->has_ended = input->has_told_time = true;
        input->holds_clock = false;
        --*(link->spec.to ? &consumer_of(link, window->index)->open_inputs
                          : &((rk_receiver *)link->handle)->open_inputs);
    }
    if (!saved->count)
        return 0;
    rk_ring_publish(&window->route, saved->count);
    if (ring->host.medium != RK_RING_ON_DEVICE)
        return 0;
    struct rk_engine *device = ring->on_device.owner;
    rk_store_relaxed(ring->host.doorbell, window->route.tail); /* only shown, and to us */
    return device->ops->upload(device, ring->on_device.native,
                               ring->host_mirror ? ring->host_mirror : window->copy,
                               ring->on_device.bytes);
}

void rk_access_set_turn(struct rk_link *link, uint32_t consumer, uint32_t turn)
{
    if (turn == RK_SAVED_NONE) {
        rk_end_turns(input_of(link, consumer));
        return;
    }
    for (uint32_t producer = 0; producer < link->producers; producer++)
        input_of(link, producer * link->consumers + consumer)->waits_turn = producer != turn;
    if (!link->spec.to)
        ((rk_receiver *)link->handle)->turn = turn;
}

void rk_access_set_position(struct rk_link *link, const struct rk_saved_link *saved)
{
    if (!link->spec.to) {
        link->identity->messages = saved->messages;
        return;
    }
    rk_sender *sender = link->handle;
    uint64_t messages, controls;
    link->has_end = saved->closed;
    rk_identity_count(link, &messages, &controls);
    link->identity->messages = saved->messages - messages;
    link->identity->controls = saved->controls - controls;
    sender->ordinal = saved->messages;
    if (saved->closed) {
        rk_link_refuse(link, RK_LINK_ENDED);
        rk_link_end(link);
    }
}

bool rk_access_is_unused(const struct rk_link *link)
{
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
        if (rk_ring_index(&link->rings[at]) != RK_FIRST_POSITION)
            return false;
    return link->spec.from || !link->handle || !((const rk_sender *)link->handle)->reserved;
}

uint32_t rk_access_stride(const struct rk_link *link)
{
    return link->rings->host.stride;
}
