#include <stdio.h>
#include <string.h>

#include "worker.h"

/* A server may let a pull expire without a word, so we go by our own clock. Two pulls then overlap
 * now and then, which does no harm. */
#define PULL_NS SECOND

enum { FIRST_PULL = 16, PULL_BYTES = 8 << 20 };

static int pull(rk_nats *worker)
{
    struct input *input = &worker->input;
    char subject[SUBJECT_SIZE], reply[SUBJECT_SIZE], body[64];
    size_t batch = input->delivered ? PULL_BYTES / (input->longest + 1) + 1 : FIRST_PULL;
    input->asked = batch < input->largest_pull ? (unsigned)batch : input->largest_pull;
    input->pulled_at = rk_now_ns();
    snprintf(subject, sizeof subject, "$JS.API.CONSUMER.MSG.NEXT.%s.%s", input->stream,
             input->consumer);
    reply_subject(&worker->session, "delivery", 0, reply);
    snprintf(body, sizeof body, "{\"batch\":%u,\"expires\":%" PRId64 "}", input->asked, PULL_NS);
    return check_nats(
        natsConnection_PublishRequestString(worker->session.connection, subject, reply, body),
        "ask for input");
}

/* A consumer passes over deleted messages without a word, just as over other partitions'. So once
 * it has passed `sequence`, the stream must still hold everything from there on. */
static int check_nothing_deleted(rk_nats *worker, uint64_t sequence)
{
    struct input *input = &worker->input;
    struct extent extent;
    int status = stream_extent(worker, input->stream, &extent);
    if (!status && extent.holes &&
        (extent.holes != input->checked.holes || extent.first != input->checked.first))
        status = stream_last_hole(worker, input->stream, &input->last_hole);
    if (status)
        return status;
    input->checked = extent;
    if (extent.first <= sequence && input->last_hole < sequence)
        return 0;
    explain("stream '%s' has deleted message %" PRIu64 " before it was read, and it may have been "
            "input of '%s'",
            input->stream, extent.first > sequence ? sequence : input->last_hole,
            worker->opts.input);
    return tolerate(worker, -ENODATA);
}

static void note_progress(rk_nats *worker)
{
    worker->input.heard_at = rk_now_ns();
    worker->input.starved_since = 0;
    if (!worker->output.count)
        worker->failing_since = 0;
}

/* A successor removes our consumer before it publishes. So if that is still there afterwards, the
 * stream's end lies before every output of the successor's. */
int input_advance_horizon(rk_nats *worker)
{
    struct output *output = &worker->output;
    struct extent outputs;
    uint64_t unnoticed = 0; /* an output that a predecessor has stored late */
    int status = stream_extent(worker, output->stream, &outputs);
    if (!status && outputs.last > output->horizon)
        status = stream_next_on(worker, output->stream, worker->opts.output, output->horizon,
                                &unnoticed);
    if (!status)
        status = session_call(worker, json_object(), NULL, "CONSUMER.INFO.%s.%s",
                              worker->input.stream, worker->input.consumer);
    if (!status && !unnoticed && outputs.last > output->horizon)
        output->horizon = outputs.last;
    return status;
}

/* Moves the position past other partitions' messages, or their expiry would look like a loss, and
 * the output's horizon likewise. It also notices a consumer that is gone or sends nothing.
 *
 * The consumer cannot say how far that is safe. Current servers do not count what it has passed
 * over, and it may run on a replica that is behind. So the input stream's end is read first, and
 * holds if the stream then has nothing more for this partition. */
static int look_ahead(rk_nats *worker)
{
    struct input *input = &worker->input;
    struct extent inputs;
    uint64_t next = 0;
    int status = input_advance_horizon(worker);
    status = status ? status : stream_extent(worker, input->stream, &inputs);
    if (!status && inputs.last > input->position) {
        status = stream_next_on(worker, input->stream, worker->opts.input, input->position, &next);
        if (!status && !next)
            status = check_nothing_deleted(worker, input->position + 1);
    }
    if (status)
        return status;
    input->looked_at = rk_now_ns();
    input->caught_up = !next;
    if (next) {
        input->starved_since = input->starved_since ? input->starved_since : input->looked_at;
        if (input->looked_at - input->starved_since < ANSWER_NS)
            return 0;
        worker->failing_since =
            worker->failing_since ? worker->failing_since : input->starved_since;
        return fail(RETRY,
                    "the server does not deliver message %" PRIu64 " of stream '%s'; check that "
                    "the worker may publish on $JS.API.CONSUMER.MSG.NEXT.>",
                    next, input->stream);
    }
    note_progress(worker);
    input->position = inputs.last > input->position ? inputs.last : input->position;
    return 0;
}

/* The reply subject is $JS.ACK.[domain.account.]stream.consumer and then these numbers. */
enum { TIMES_DELIVERED, STREAM_SEQUENCE, CONSUMER_SEQUENCE, STORED_AT, FACT_COUNT };

static bool read_facts(const struct input *input, const char *reply, uint64_t facts[FACT_COUNT])
{
    const char *at = strstr(reply, input->consumer);
    if (!at)
        return false;
    at += strlen(input->consumer);
    for (int fact = 0; fact < FACT_COUNT; fact++)
        if (*at++ != '.' || !read_number(&at, &facts[fact]))
            return false;
    return true;
}

static int hold(struct input *input, natsMsg *message)
{
    uint64_t facts[FACT_COUNT];
    if (!read_facts(input, natsMsg_GetReply(message), facts) || facts[TIMES_DELIVERED] != 1 ||
        facts[CONSUMER_SEQUENCE] != input->delivered + 1) {
        natsMsg_Destroy(message);
        return fail(RETRY, "input arrived out of turn");
    }
    size_t length = (size_t)natsMsg_GetDataLength(message);
    input->longest = length > input->longest ? length : input->longest;
    input->held[input->held_count++] =
        (struct delivery){ message, facts[STREAM_SEQUENCE], facts[STORED_AT] };
    input->delivered++;
    input->caught_up = false;
    input->asked -= input->asked > 0;
    return 0;
}

static int read_notice(natsMsg *message)
{
    const char *code = NULL, *description = NULL;
    bool has_expired = !natsMsgHeader_Get(message, "Status", &code) && strcmp(code, "408") == 0;
    if (natsMsgHeader_Get(message, "Description", &description))
        description = "it gave no reason";
    int status = has_expired ? 0 : fail(RETRY, "the server stopped sending input: %s", description);
    natsMsg_Destroy(message);
    return status;
}

static int take_arrivals(rk_nats *worker, int64_t wait_ms)
{
    struct input *input = &worker->input;
    int status = 0;
    for (; !status && input->held_count < LARGEST_PULL; wait_ms = 0) {
        natsMsg *message;
        natsStatus got = natsSubscription_NextMsg(&message, worker->session.deliveries, wait_ms);
        if (got)
            return got == NATS_TIMEOUT ? 0 : check_nats(got, "get input from the server");
        const char *reply = natsMsg_GetReply(message);
        status = reply && *reply ? hold(input, message) : read_notice(message);
    }
    return status;
}

static int tend_in_silence(rk_nats *worker)
{
    struct input *input = &worker->input;
    int64_t now = rk_now_ns();
    int64_t period = worker->opts.flags & RK_NATS_UNTIL_CAUGHT_UP ? 10 * MILLISECOND : SECOND / 2;
    if (now - input->pulled_at >= PULL_NS)
        input->asked = 0;
    return now - input->heard_at < period || now - input->looked_at < period ? 0
                                                                             : look_ahead(worker);
}

int input_receive(rk_nats *worker, int64_t wait_ms)
{
    struct input *input = &worker->input;
    if (input_is_held(input))
        return 0;
    input->held_count = input->held_next = 0;
    int status = input->asked ? 0 : pull(worker);
    status = status ? status : take_arrivals(worker, wait_ms);
    if (status || !input->held_count)
        return status ? status : tend_in_silence(worker);
    note_progress(worker);
    if (!input->asked)
        status = pull(worker); /* the next batch travels while this one is handled */

    unsigned unbroken = 0;
    while (unbroken < input->held_count &&
           input->held[unbroken].sequence == input->position + 1 + unbroken)
        unbroken++;
    if (!status && unbroken < input->held_count)
        status = check_nothing_deleted(worker, input->position + 1 + unbroken);
    return status;
}

static int read_header(natsMsg *message, const char *name, uint64_t most, uint64_t *value)
{
    const char *text;
    natsStatus found = natsMsgHeader_Get(message, name, &text);
    if (found == NATS_NOT_FOUND)
        return 0;
    if (found == NATS_NO_MEMORY)
        return check_nats(found, "read headers");
    if (found || !read_number(&text, value) || *text || *value > most)
        return fail(-EBADMSG, "its header %s is not a whole number from 0 to %" PRIu64, name, most);
    return 0;
}

static int read_payload_time(const rk_nats *worker, natsMsg *message, int64_t *time)
{
    const size_t length = (size_t)natsMsg_GetDataLength(message);
    const uint64_t offset = worker->opts.time_offset;
    if (length < sizeof *time || offset > length - sizeof *time)
        return fail(-EBADMSG, "it has %zu bytes, and so no time at offset %" PRIu64, length,
                    offset);
    memcpy(time, natsMsg_GetData(message) + offset, sizeof *time);
    return 0;
}

static int read_time(const rk_nats *worker, const struct delivery *delivery, int64_t *time)
{
    if (worker->opts.flags & RK_NATS_TIME_IN_PAYLOAD)
        return read_payload_time(worker, delivery->message, time);
    uint64_t stated = delivery->stored_at;
    int status = read_header(delivery->message, RK_NATS_TIME_HEADER, INT64_MAX, &stated);
    *time = (int64_t)stated;
    return status;
}

/* The worker judges lateness itself, as a pipeline may have nobody to tell of a late message. */
static int check_event_time(const rk_nats *worker, int64_t time)
{
    if (time <= 0)
        return fail(-EBADMSG, "its time is %" PRId64 ", and event times are positive", time);
    if (watermark_is_past(&worker->watermark, time) && !(worker->opts.flags & RK_NATS_PASS_LATE))
        return fail(-ESTALE,
                    "it is late, as its time %" PRId64 " is before the watermark %" PRId64
                    "; RK_NATS_PASS_LATE sends late messages to the pipeline",
                    time, worker->watermark.time);
    return 0;
}

/* The tag brings the input's sequence back with each output. */
static int send_one(rk_nats *worker, const struct delivery *delivery)
{
    natsMsg *message = delivery->message;
    rk_send_opts opts = { .size = sizeof opts, .tag = delivery->sequence };
    size_t length = (size_t)natsMsg_GetDataLength(message);
    if (length < worker->opts.min_length)
        return fail(-EBADMSG, "it has %zu bytes, and needs %" PRIu32, length,
                    worker->opts.min_length);
    int status = read_header(message, RK_NATS_KEY_HEADER, UINT64_MAX, &opts.key);
    status = status ? status : read_time(worker, delivery, &opts.time);
    if (!status && has_event_time(worker))
        status = check_event_time(worker, opts.time);
    if (!status)
        status =
            rk_send_with(worker->sender, &opts, length ? natsMsg_GetData(message) : "", length, 0);
    if (!status && has_event_time(worker)) {
        worker->counts.late_inputs += watermark_is_past(&worker->watermark, opts.time);
        segment_add_input(&worker->segment, opts.tag, watermark_follow(worker, opts.time));
    }
    return status;
}

int input_feed(rk_nats *worker)
{
    struct input *input = &worker->input;
    while (input_is_held(input) && !worker->watermark.is_unsent) {
        const struct delivery *delivery = &input->held[input->held_next];
        int status = send_one(worker, delivery);
        if (status && status != -EMSGSIZE && status != -EBADMSG && status != -ESTALE)
            return status == -EAGAIN ? 0 : status;
        if (status && !(worker->opts.flags & RK_NATS_SKIP_BAD_INPUT)) {
            input->bad_status = status;
            snprintf(input->bad_sentence, sizeof input->bad_sentence,
                     "message %" PRIu64 " of stream '%.100s' is bad: %.250s; "
                     "RK_NATS_SKIP_BAD_INPUT leaves such messages out",
                     delivery->sequence, input->stream, rk_last_error());
            return 0;
        }
        ++*(status ? &worker->counts.bad_inputs : &worker->counts.inputs);
        worker->counts.late_inputs += status == -ESTALE;
        input->position = input->last_sequence = delivery->sequence;
        input->last_stored_at = delivery->stored_at;
        natsMsg_Destroy(input->last_sent);
        input->last_sent = delivery->message;
        input->held_next++;
    }
    return 0;
}
