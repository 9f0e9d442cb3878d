/* Reading outputs, singly and in bursts. This is the hot path. */
#include "endpoint/receiver.h"
#include "graph/abort.h"
#include "graph/roster.h"
#include "ring/handover.h"

enum { MOST_IN_CURSOR = 256 };

static __attribute__((noinline)) const rk_envelope *take_inline(rk_receiver *receiver,
                                                                const struct rk_input *input)
{
    uint32_t data[RK_INLINE_MOST_WORDS];
    if (!rk_ring_read_inline(input, data))
        return NULL;
    if ((data[RK_DOORBELL_HEADER] & RK_HEADER_NAMES_LOG) &&
        !rk_replay_log_has(receiver->replay_log, &receiver->log_length_seen,
                           data[RK_DOORBELL_INDEX]))
        return NULL;
    data[RK_DOORBELL_HEADER] &= ~(uint32_t)RK_HEADER_NAMES_LOG;
    rk_envelope record = receiver->copy = rk_doorbell_envelope(data);
    rk_copy_message(receiver->copy_payload, data + rk_doorbell_payload_word(input->ring.stride),
                    rk_payload_length(record));
    for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
        if (record.mark & RK_HAS(extra))
            receiver->copy_extras[extra] =
                rk_doorbell_pair(data, rk_doorbell_extra_word(record.mark, extra));
    return &receiver->copy;
}

static __attribute__((noinline)) const rk_envelope *front_from_device(rk_receiver *receiver,
                                                                      struct rk_input *input)
{
    const rk_envelope *front = rk_ring_front(input);
    if (!front)
        front = take_inline(receiver, input);
    enum rk_ring_state state = rk_ring_state(&input->ring);
    if (RK_LIKELY(state == RK_RING_LIVE))
        return front;
    if (state == RK_RING_FROZEN)
        return NULL;
    rk_ring_follow_replacement(input);
    return rk_ring_front(input);
}

static inline void give_back(struct rk_input *input)
{
    rk_ring_give_back(input);
    if (RK_UNLIKELY(input->ring.medium != RK_RING_ON_HOST) &&
        rk_ring_state(&input->ring) == RK_RING_REPLACED)
        rk_ring_follow_replacement(input);
}

/* Finds a shard that has a record, and stays with it until something of it is consumed. */
static inline bool look(rk_receiver *receiver)
{
    for (uint32_t left = receiver->input_count; left; left--) {
        struct rk_input *input = &receiver->inputs[receiver->next_input];
        const rk_envelope *front = input->waits_turn ? NULL
                                   : RK_LIKELY(input->ring.medium == RK_RING_ON_HOST)
                                       ? rk_ring_front(input)
                                       : front_from_device(receiver, input);
        if (front) {
            receiver->input = input;
            receiver->envelope = front;
            return true;
        }
        if (++receiver->next_input == receiver->input_count)
            receiver->next_input = 0;
    }
    return false;
}

static inline bool is_copy(const rk_receiver *receiver)
{
    return receiver->envelope == &receiver->copy;
}

static inline const char *front_payload(const rk_receiver *receiver)
{
    return is_copy(receiver) ? receiver->copy_payload
                             : rk_payload(&receiver->input->ring, receiver->input->next);
}

static inline uint64_t extra_of(const rk_receiver *receiver, uint32_t index, int extra)
{
    if (!(receiver->envelope[index].mark & RK_HAS(extra)))
        return 0;
    return is_copy(receiver)
               ? receiver->copy_extras[extra]
               : *rk_extra_at(&receiver->input->ring, extra, receiver->input->next + index);
}

static void make_all_wait(rk_receiver *receiver, bool waits)
{
    for (uint32_t at = 0; at < receiver->input_count; at++)
        receiver->inputs[at].waits_turn = waits;
}

void rk_receiver_read_ahead(rk_receiver *receiver, uint32_t input)
{
    if (!receiver->inputs_ahead++)
        make_all_wait(receiver, true);
    receiver->inputs[input].waits_turn = false;
}

static void pass_turn(rk_receiver *receiver, struct rk_input *input)
{
    if (RK_LIKELY(!receiver->inputs_ahead))
        rk_pass_turn(input);
    else if (--receiver->inputs_ahead)
        input->waits_turn = true;
    else
        make_all_wait(receiver, false);
}

static __attribute__((noinline)) void consume_turn(rk_receiver *receiver, uint32_t count)
{
    struct rk_input *input = receiver->input;
    rk_handle_begin_step(&receiver->handle);
    pass_turn(receiver, input);
    rk_store_release(&receiver->turn, receiver->next_input); /* see rk_handle_begin_step() */
    input->next += count;
    give_back(input);
    rk_handle_end_step(&receiver->handle);
}

static inline void consume(rk_receiver *receiver, uint32_t count)
{
    struct rk_input *input = receiver->input;
    if (RK_UNLIKELY(receiver->input_count > 1)) {
        receiver->next_input = (receiver->next_input + 1) % receiver->input_count;
        if (receiver->envelope[count - 1].mark & RK_MARK_TURN) {
            consume_turn(receiver, count);
            return;
        }
    }
    input->next += count;
    give_back(input);
}

static __attribute__((noinline)) void record_latencies(rk_receiver *receiver, uint32_t count,
                                                       int64_t now)
{
    if (receiver->handle.attachment) /* the runtime cannot trust a client's figures */
        return;
    struct rk_reception *reception = receiver->handle.link->reception;
    const rk_envelope *records = receiver->envelope;
    for (uint32_t at = 0; at < count; at++) {
        if (RK_LIKELY(!(records[at].mark & RK_HAS(RK_EXTRA_SENT))))
            continue;
        int64_t sent = (int64_t)extra_of(receiver, at, RK_EXTRA_SENT);
        if (sent <= 0) /* a client may have written any time */
            continue;
        rk_histogram_record(&reception->latency, (uint64_t)RK_MAX(now - sent, 0));
        if (rk_is_traced((uint64_t)sent))
            rk_span_write(&reception->span_writer, &reception->spans, (uint64_t)sent, (uint64_t)now,
                          0, 0, 0);
    }
}

static inline int describe(const rk_receiver *receiver, uint32_t index, rk_info *given)
{
    rk_envelope record = receiver->envelope[index];
    uint32_t kind = record.mark & RK_MARK_KIND;
    rk_info info = { .size = sizeof info,
                     .key = record.key,
                     .tag = extra_of(receiver, index, RK_EXTRA_TAG),
                     .time = (int64_t)extra_of(receiver, index, RK_EXTRA_TIME),
                     .length = rk_payload_length(record),
                     .flags = record.mark & RK_MARK_ANSWER ? RK_COMPLETE : 0,
                     .error = kind == RK_RECORD_REFUSAL  ? -ENOSPC
                              : kind == RK_RECORD_NOTICE ? (int32_t)(0u - record.length)
                                                         : 0 };
    if (RK_UNLIKELY(given->size != sizeof info))
        return rk_write_result(given, &info, sizeof info, "rk_info");
    *given = info;
    return 0;
}

static int report_refusal(const rk_receiver *receiver, rk_envelope record)
{
    RK_PINNED rk_actor *full = NULL;
    if (receiver->handle.actor &&
        !rk_actor_pin_index(receiver->handle.actor->runtime, record.length, &full))
        rk_returned_note_refusal(receiver->handle.link, full);
    return rk_fail(-ENOSPC,
                   "the state table of actor '%s'%s is full, so it refused a message with the "
                   "new key %llu; raise rk_actor_opts.keys, or set when_full or key_ttl_ns",
                   full ? full->name : receiver->handle.actor_name,
                   full ? "" : ", or of one that feeds it,", (unsigned long long)record.key);
}

static int report_completion(const rk_receiver *receiver, rk_envelope record)
{
    if (receiver->handle.link && !receiver->is_for_sink)
        rk_returned_note_completion(receiver->handle.link, record.length);
    return rk_fail_plainly(-ENOMSG, "the request led to no output; rk_info.error says why");
}

/* Consumes a record that is no message, and keeps it for describe(). 0 means that the program need
 * not hear of it. */
static __attribute__((noinline)) int pass_over(rk_receiver *receiver)
{
    rk_envelope record = *receiver->envelope;
    uint32_t kind = record.mark & RK_MARK_KIND;
    for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
        receiver->copy_extras[extra] = extra_of(receiver, 0, extra);
    int status = 0;
    if (kind == RK_RECORD_REFUSAL)
        status = report_refusal(receiver, record);
    else if (kind != RK_RECORD_END && (record.mark & RK_MARK_ANSWER))
        status = report_completion(receiver, record);
    consume(receiver, 1);
    receiver->copy = record;
    receiver->envelope = &receiver->copy;
    if (kind == RK_RECORD_END) {
        rk_end_turns(receiver->input);
        receiver->open_inputs--;
    }
    return status;
}

static int report_end(const rk_receiver *receiver)
{
    const struct rk_attachment *attachment = receiver->handle.attachment;
    int status = attachment ? rk_attachment_check(attachment)
                            : rk_actor_check_cut_off(receiver->handle.actor);
    return status == -EIO ? status : rk_fail_plainly(-ENODATA, "the stream has ended");
}

static inline int await_message(rk_receiver *receiver, int64_t timeout_ns)
{
    struct rk_wait wait = { .timeout_ns = timeout_ns };
    int status = rk_check_process(receiver->handle.generation);
    rk_cursor_close(&receiver->handle);
    if (RK_UNLIKELY(!status && receiver->peeked))
        return rk_fail_plainly(-EBUSY, "a burst is still peeked; rk_release() it first");
    while (RK_LIKELY(!status)) {
        if (!look(receiver)) {
            receiver->envelope = NULL;
            status =
                receiver->open_inputs ? rk_wait(&receiver->handle, &wait) : report_end(receiver);
        } else if (RK_LIKELY(!(receiver->envelope->mark & RK_MARK_KIND))) {
            break;
        } else {
            status = pass_over(receiver);
            wait.armed = false; /* the turn may have passed to a ring whose notifier is not */
        }
    }
    return status;
}

static __attribute__((noinline)) int receive_any(rk_receiver *receiver, void *data, size_t capacity,
                                                 rk_info *info, int64_t timeout_ns)
{
    if (RK_UNLIKELY(info && info->size < sizeof info->size))
        return rk_fail(-EINVAL, "rk_info.size is %zu; set it to sizeof(rk_info)", info->size);
    int status = await_message(receiver, timeout_ns);
    if (RK_UNLIKELY(status) && (!receiver->envelope || (status != -ENOSPC && status != -ENOMSG)))
        return status;
    int described = info ? describe(receiver, 0, info) : 0;
    if (RK_UNLIKELY(status || described))
        return status ? status : described;

    const rk_envelope *record = receiver->envelope;
    if (RK_UNLIKELY(record->length > capacity))
        return rk_fail(
            -EMSGSIZE,
            "the next output of actor '%s' has %u bytes and the buffer only %zu; it stays queued",
            receiver->handle.actor_name, record->length, capacity);
    rk_copy_message(data, front_payload(receiver), record->length);
    if (RK_UNLIKELY(record->mark & RK_HAS(RK_EXTRA_SENT)))
        record_latencies(receiver, 1, rk_now_ns());
    consume(receiver, 1);
    return 0;
}

static inline bool is_plain(uint32_t mark)
{
    return !(mark & ~(uint32_t)(RK_MARK_STAMP | RK_MARK_ORIGIN));
}

/* Over the plain messages that wait. False if there is none. */
static __attribute__((noinline)) bool open_cursor(rk_receiver *receiver, const rk_envelope *slots)
{
    struct rk_input *input = receiver->inputs;
    const struct rk_ring_view *ring = &input->ring;
    const uint32_t most = RK_MIN(rk_slots_to_wrap(ring, input->next), MOST_IN_CURSOR);
    uint32_t count = 0, shortfall = 0, mark, alike;
    while (count < most && (alike = rk_ring_alike(input, slots + count, count, &mark)) &&
           is_plain(mark)) {
        shortfall |= (slots[count].length ^ ring->stride) | (mark & RK_MARK_RUN_HAS_SHORT);
        count += alike;
    }
    if (count)
        rk_cursor_open(&receiver->handle, ring, count, !shortfall);
    return count;
}

/* The start of a wait, in a loop so short that it sees a reply as soon as that comes. */
static inline bool await_plain(struct rk_input *input, const rk_envelope *slot)
{
    const char *payload = rk_payload(&input->ring, input->next);
    uint32_t mark;
    for (uint32_t polls = 0; !rk_ring_alike(input, slot, 0, &mark); polls++) {
        if (!polls)
            rk_count_wait();
        else if (polls == RK_POLLS_PER_CLOCK)
            return false;
        rk_cpu_relax();
        __builtin_prefetch(payload); /* so that the two misses overlap */
    }
    return is_plain(mark);
}

/* The fast path is for a plain message in the only ring, from a worker. */
static inline bool find_plain(rk_receiver *receiver, const rk_envelope *slot, int64_t timeout_ns)
{
    rk_cursor_close(&receiver->handle);
    if (receiver->input_count != 1 || receiver->inputs->ring.medium != RK_RING_ON_HOST ||
        receiver->peeked || receiver->handle.generation != rk_fork_generation)
        return false;
    if (!open_cursor(receiver, slot) && (timeout_ns <= 0 || !rk_handle_spin_ns(&receiver->handle) ||
                                         !await_plain(receiver->inputs, slot)))
        return false;
    receiver->envelope = slot;
    return true;
}

int rk_recv(rk_receiver *receiver, void *data, size_t capacity, rk_info *info, int64_t timeout_ns)
{
    struct rk_input *input = receiver->inputs;
    const uint64_t position = input->next;
    const rk_envelope *slot = input->ring.envelopes + rk_slot(&input->ring, position);
    if (RK_UNLIKELY(!rk_cursor_holds(&receiver->handle, position) &&
                    !find_plain(receiver, slot, timeout_ns)) ||
        RK_UNLIKELY(slot->length > capacity || (info && info->size != sizeof *info)))
        return receive_any(receiver, data, capacity, info, timeout_ns);
    if (info)
        rk_impl_describe_plain(info, slot);
    rk_copy_message(data, rk_payload(&input->ring, input->next++), slot->length);
    rk_ring_give_back(input);
    return 0;
}

__typeof__(rk_recv) rk_impl_recv __attribute__((alias("rk_recv")));

/* Counts the messages in a row, and ORs their marks together. A lone ring's count goes on from
 * where the last one ended, as that is the end of a run: within one, each record would need a look.
 */
static inline uint32_t count_messages(rk_receiver *receiver, const rk_envelope *slots,
                                      uint32_t most, uint32_t *marks)
{
    struct rk_input *input = receiver->input;
    const bool remembers = receiver->input_count == 1;
    uint32_t count = remembers ? rk_records_between(input->next, receiver->counted) : 0, mark;
    uint32_t all =
        count && rk_records_between(input->next, receiver->sampled) ? RK_HAS(RK_EXTRA_SENT) : 0;
    while (count < most && !(all & RK_MARK_TURN)) {
        uint32_t alike = rk_ring_alike(input, slots + count, count, &mark);
        if (!alike || (mark & RK_MARK_KIND))
            break;
        count += alike;
        all |= mark;
        if (RK_UNLIKELY(mark & RK_HAS(RK_EXTRA_SENT)))
            receiver->sampled = input->next + count;
    }
    *marks = all;
    receiver->counted = input->next + count;
    return RK_MIN(count, most);
}

/* The same on a GPU's ring, whose `most` records lie below the index and so are whole. */
static inline uint32_t count_announced(const rk_envelope *slots, uint32_t most, uint32_t *marks)
{
    uint32_t count = 0, all = 0;
    for (; count < most; count++) {
        uint32_t mark = slots[count].mark;
        if (RK_UNLIKELY(mark & (RK_MARK_KIND | RK_MARK_TURN))) {
            if (mark & RK_MARK_KIND)
                break;
            most = count + 1;
        }
        all |= mark;
    }
    *marks = all;
    return count;
}

int rk_peek(rk_receiver *receiver, size_t most, rk_burst *burst, int64_t timeout_ns)
{
    burst->count = 0;
    int status = most ? await_message(receiver, timeout_ns)
                      : rk_fail(-EINVAL, "rk_peek() needs `most` to be at least 1");
    if (status)
        return status;
    const rk_envelope *slots = receiver->envelope;
    uint32_t count = 1, marks = slots->mark;
    if (!is_copy(receiver)) {
        most = RK_MIN(most, rk_ring_visible(receiver->input));
        count = RK_LIKELY(receiver->input->ring.medium == RK_RING_ON_HOST)
                    ? count_messages(receiver, slots, (uint32_t)most, &marks)
                    : count_announced(slots, (uint32_t)most, &marks);
    }
    receiver->peeked = count;
    receiver->peeked_at = marks & RK_HAS(RK_EXTRA_SENT) ? rk_now_ns() : 0;
    *burst = (rk_burst){ front_payload(receiver), slots, count, receiver->input->ring.stride };
    return 0;
}

int rk_peek_info(const rk_receiver *receiver, size_t index, rk_info *info)
{
    bool stands_in = is_copy(receiver) && (receiver->copy.mark & RK_MARK_KIND);
    int status = rk_check_process(receiver->handle.generation);
    if (!status && (!info || index >= (stands_in ? 1 : receiver->peeked)))
        status =
            rk_fail(-EINVAL, "cannot describe message %zu: %u are peeked", index, receiver->peeked);
    return status ? status : describe(receiver, (uint32_t)index, info);
}

int rk_release(rk_receiver *receiver, size_t count)
{
    int status = rk_check_process(receiver->handle.generation);
    if (status)
        return status;
    if (count > receiver->peeked)
        return rk_fail(-EINVAL, "cannot release %zu messages: %u are peeked", count,
                       receiver->peeked);
    receiver->peeked = 0;
    if (!count)
        return 0;
    if (receiver->peeked_at)
        record_latencies(receiver, (uint32_t)count, receiver->peeked_at);
    consume(receiver, (uint32_t)count);
    return 0;
}

int rk_receiver_probe(rk_receiver *receiver)
{
    struct rk_wait wait = { 0 };
    int status = 0;
    while (!status && !receiver->peeked && receiver->open_inputs && !look(receiver))
        status = rk_wait(&receiver->handle, &wait);
    return status;
}
