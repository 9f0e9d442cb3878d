/* Storing outputs in rounds, with a condition on each that the server checks.
 *
 * The first of a round expects the subject's last sequence. The others cannot, as the sequences of
 * those before them are not known yet, and guessing is unsafe: when another partition's message
 * comes between, a wrong guess fails but the next one matches, and leaves a hole. So each expects
 * the one before it to be the stream's last message, by an id that is never used twice. What is
 * stored of a round is then always its beginning, and the de-duplication window plays no part. */
#include <stdio.h>
#include <string.h>

#include "worker.h"

enum { HEADER_BYTES = 320 }; /* no less than all of an output's headers */

struct outcome {
    unsigned stored;
    uint64_t sequence; /* of the last of those */
    unsigned first_refused;
    json_t *refusal; /* the answer to that one */
};

static natsStatus set_number(natsMsg *message, const char *name, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return natsMsgHeader_Set(message, name, text);
}

static natsStatus set_id(natsMsg *message, const char *name, const char *session, uint64_t serial)
{
    char text[48];
    snprintf(text, sizeof text, "%s-%" PRIu64, session, serial);
    return natsMsgHeader_Set(message, name, text);
}

static int send_output(rk_nats *worker, unsigned index)
{
    struct session *session = &worker->session;
    const struct output *output = &worker->output;
    unsigned slot = output_slot(output, index);
    const struct queued *queued = &output->queue[slot];
    uint64_t serial = ++session->serial;
    char reply[SUBJECT_SIZE], mark[128];
    reply_subject(session, "receipt", index, reply);
    snprintf(mark, sizeof mark, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s",
             queued->mark.number, queued->mark.input, queued->mark.sum, worker->input.origin,
             worker->id);

    natsMsg *message = NULL;
    natsStatus status =
        natsMsg_Create(&message, worker->opts.output, reply,
                       output->payloads + slot * output->stride, (int)queued->length);
    status = status ? status : set_number(message, RK_NATS_KEY_HEADER, queued->key);
    status = status ? status : set_number(message, RK_NATS_TIME_HEADER, (uint64_t)queued->time);
    status = status ? status : natsMsgHeader_Set(message, MARK_HEADER, mark);
    status = status ? status : set_id(message, "Nats-Msg-Id", session->id, serial);
    if (!status && index)
        status = set_id(message, "Nats-Expected-Last-Msg-Id", session->id, serial - 1);
    else if (!status)
        status = set_number(message, "Nats-Expected-Last-Subject-Sequence", output->sequence);
    status = status ? status : natsConnection_PublishMsg(session->connection, message);
    natsMsg_Destroy(message);
    return check_nats(status, "publish an output");
}

static int await_receipt(rk_nats *worker, unsigned sent, struct outcome *outcome)
{
    natsMsg *message;
    int status = session_await(worker, worker->session.receipts, rk_now_ns() + ANSWER_NS, &message);
    if (status)
        return status == -ESRCH ? fail(RETRY, "no stream takes '%s'", worker->opts.output) : status;
    const char *last_token = strrchr(natsMsg_GetSubject(message), '.') + 1;
    uint64_t index;
    json_t *receipt =
        json_loadb(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message), 0, NULL);
    bool refused = json_object_get(receipt, "error");
    if (!read_number(&last_token, &index) || index >= sent ||
        (!refused && !number_in(receipt, "seq"))) {
        status = fail(RETRY, "something other than a stream answers on '%s'", worker->opts.output);
    } else if (!refused && index >= outcome->stored) {
        outcome->stored = (unsigned)index + 1;
        outcome->sequence = number_in(receipt, "seq");
    } else if (refused && index < outcome->first_refused) {
        outcome->first_refused = (unsigned)index;
        json_decref(outcome->refusal);
        outcome->refusal = json_incref(receipt);
    }
    json_decref(receipt);
    natsMsg_Destroy(message);
    return status;
}

static int handle_refusal(rk_nats *worker, const json_t *error)
{
    uint64_t code = number_in(error, "err_code"), expected = worker->output.sequence;
    if (code == JSStreamWrongLastMsgIDErr) /* another partition's message came between */
        return 0;
    int status = refusal_status(error, "an output");
    if (code == JSStreamMessageExceedsMaximumErr)
        return -EMSGSIZE;
    if (code != JSStreamWrongLastSequenceErr)
        return status;
    status = output_locate(worker);
    return status || worker->output.sequence != expected
               ? status
               : fail(RETRY, "the server disagrees with itself about the last output");
}

/* A message past the server's limit would only make it drop the connection. */
static int size_round(const rk_nats *worker, unsigned *count)
{
    const struct output *output = &worker->output;
    int64_t most = natsConnection_GetMaxPayload(worker->session.connection) - HEADER_BYTES;
    for (*count = 0; *count < output->count && *count < output->round; ++*count) {
        const struct queued *queued = &output->queue[output_slot(output, *count)];
        if ((int64_t)queued->length > most)
            return *count ? 0
                          : fail(-EMSGSIZE,
                                 "an output of message %" PRIu64 " has %zu bytes, and the server's "
                                 "max_payload leaves room for %" PRId64,
                                 queued->mark.input, queued->length, most);
    }
    return 0;
}

int output_publish(rk_nats *worker)
{
    struct output *output = &worker->output;
    unsigned count;
    int status = size_round(worker, &count);
    if (status || !count)
        return status;
    struct outcome outcome = { .first_refused = count };
    for (unsigned at = 0; !status && at < count; at++) {
        status = check_interrupt(worker);
        status = status ? status : send_output(worker, at);
    }
    for (unsigned at = 0; !status && at < count; at++)
        status = await_receipt(worker, count, &outcome);
    output->is_certain = !status;
    worker->counts.rounds++;
    if (outcome.stored) {
        output_forget(output, outcome.stored);
        output->sequence = outcome.sequence;
        output->has_written = true;
        worker->counts.stored += outcome.stored;
        worker->failing_since = 0;
    }
    if (!status && outcome.refusal) {
        worker->counts.resent += count - outcome.stored;
        output->round = SMALLEST_ROUND + outcome.stored;
        status = handle_refusal(worker, json_object_get(outcome.refusal, "error"));
    } else if (count == output->round && count < QUEUE_SLOTS) {
        output->round *= 2;
    }
    json_decref(outcome.refusal);
    return status;
}
