/* Storing outputs in rounds, under conditions that the server checks.
 *
 * Output N may be stored only right after output N - 1, whoever sends it and however late it
 * arrives. Expecting the subject's last sequence ensures that, but the sequence is known only from
 * the receipt for N - 1. It cannot be guessed, as any stream may gain a subject at any time: once
 * another message has come between, one guess fails and a later one matches, which leaves a hole.
 * So a round is one output, or an atomic batch. That is stored whole or not at all, so only its
 * first output needs the condition.
 *
 * Never use Nats-Expected-Last-Msg-Id. When it fails on a replicated stream, nats-server 2.14 and
 * later take that for a write error, and the stream stores nothing more. */
#include <stdio.h>
#include <string.h>

#include "worker.h"

enum { HEADER_BYTES = 384 }; /* no less than all of an output's headers */

/* libnats 3.4 has no names for these errors. */
enum { ID_IS_IN_FLIGHT = 10158, SUBJECT_IS_IN_FLIGHT = 10164 };

struct round {
    unsigned count;
    uint64_t id;
    uint64_t sequence; /* of its last output once it is stored, or 0 */
    json_t *refusal;   /* the server's first */
};

static natsStatus set_number(natsMsg *message, const char *name, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return natsMsgHeader_Set(message, name, text);
}

/* On a replicated stream, nats-server 2.9 checks the subject's sequence without regard to messages
 * in flight. So all workers give an output the same id, which the server checks as it stores. */
static natsStatus set_id(const rk_nats *worker, natsMsg *message, uint64_t number)
{
    char id[64];
    snprintf(id, sizeof id, "%016" PRIx64 "-%" PRIu64 "-%" PRIu64, hash_text(worker->opts.output),
             worker->output.sequence, number);
    return worker->output.omits_ids ? NATS_OK : natsMsgHeader_Set(message, "Nats-Msg-Id", id);
}

static natsStatus set_batch(const rk_nats *worker, natsMsg *message, const struct round *round,
                            unsigned index)
{
    char id[48];
    snprintf(id, sizeof id, "%s-%" PRIu64, worker->session.id, round->id);
    natsStatus status = natsMsgHeader_Set(message, "Nats-Batch-Id", id);
    status = status ? status : set_number(message, "Nats-Batch-Sequence", index + 1);
    if (!status && index + 1 == round->count)
        status = set_number(message, "Nats-Batch-Commit", 1);
    return status;
}

static natsStatus set_conditions(const rk_nats *worker, natsMsg *message, const struct round *round,
                                 unsigned index, uint64_t number)
{
    natsStatus status = round->count > 1 ? set_batch(worker, message, round, index)
                                         : set_id(worker, message, number);
    if (!status && !index)
        status =
            set_number(message, "Nats-Expected-Last-Subject-Sequence", worker->output.sequence);
    return status;
}

static int send_output(rk_nats *worker, const struct round *round, unsigned index)
{
    struct session *session = &worker->session;
    const struct output *output = &worker->output;
    unsigned slot = output_slot(output, index);
    const struct queued *queued = &output->queue[slot];
    const struct mark *mark = &queued->mark;
    char reply[SUBJECT_SIZE], text[128];
    reply_subject(session, "receipt", round->id + index, reply);
    snprintf(text, sizeof text, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s", mark->number,
             mark->input, mark->sum, worker->input.origin, worker->id);

    natsMsg *message = NULL;
    natsStatus status =
        natsMsg_Create(&message, worker->opts.output, reply,
                       output->payloads + slot * output->stride, (int)queued->length);
    status = status ? status : set_number(message, RK_NATS_KEY_HEADER, queued->key);
    status = status ? status : set_number(message, RK_NATS_TIME_HEADER, mark->time);
    status = status ? status : natsMsgHeader_Set(message, MARK_HEADER, text);
    status = status ? status : set_conditions(worker, message, round, index, mark->number);
    status = status ? status : natsConnection_PublishMsg(session->connection, message);
    natsMsg_Destroy(message);
    return check_nats(status, "publish an output");
}

static bool is_duplicate(const json_t *receipt)
{
    return json_is_true(json_object_get(receipt, "duplicate"));
}

static int read_receipt(const rk_nats *worker, struct round *round, natsMsg *message)
{
    const char *last_token = strrchr(natsMsg_GetSubject(message), '.') + 1;
    size_t length = (size_t)natsMsg_GetDataLength(message);
    uint64_t index;
    bool is_ours = read_number(&last_token, &index) && (index -= round->id) < round->count;
    bool is_last = is_ours && index + 1 == round->count;
    if (is_ours && !is_last && !length)
        return 0; /* the server holds it until the batch is complete */

    json_t *receipt = json_loadb(natsMsg_GetData(message), length, 0, NULL);
    bool refused = json_object_get(receipt, "error") || is_duplicate(receipt);
    int status = 0;
    if (is_ours && refused)
        round->refusal = round->refusal ? round->refusal : json_incref(receipt);
    else if (is_last && number_in(receipt, "seq"))
        round->sequence = number_in(receipt, "seq");
    else
        status = fail(RETRY, "something other than a stream answers on '%s'", worker->opts.output);
    json_decref(receipt);
    return status;
}

static int await_receipt(rk_nats *worker, struct round *round)
{
    natsMsg *message;
    int status = session_await(worker, worker->session.receipts, rk_now_ns() + ANSWER_NS, &message);
    if (status)
        return status == -ESRCH ? fail(RETRY, "no stream takes '%s'", worker->opts.output) : status;
    status = read_receipt(worker, round, message);
    natsMsg_Destroy(message);
    return status;
}

static int handle_refusal(rk_nats *worker, const struct round *round)
{
    struct output *output = &worker->output;
    const json_t *error = json_object_get(round->refusal, "error");
    uint64_t code = number_in(error, "err_code"), expected = output->sequence;
    bool id_is_taken = is_duplicate(round->refusal) || code == ID_IS_IN_FLIGHT;
    if (id_is_taken || code == JSStreamWrongLastSequenceErr || code == SUBJECT_IS_IN_FLIGHT) {
        int status = output_locate(worker);
        if (status || output->sequence != expected)
            return status;
        /* The server remembers the id of a message that it has deleted or never stored. */
        output->omits_ids = id_is_taken;
        return id_is_taken ? 0
                           : fail(RETRY, "the server expects another output on '%s': %s",
                                  worker->opts.output, text_in(error, "description"));
    }
    /* A smaller round may fit the server's limits, and a single output shows what does not. */
    if (round->count > 1)
        return 0;
    int status = refusal_status(error, "an output");
    return code == JSStreamMessageExceedsMaximumErr ? -EMSGSIZE : status;
}

/* A message past the server's limit would only make it drop the connection. */
static int size_round(const rk_nats *worker, unsigned *count)
{
    const struct output *output = &worker->output;
    unsigned largest = output->takes_batches ? output->round : 1;
    int64_t most = natsConnection_GetMaxPayload(worker->session.connection) - HEADER_BYTES;
    for (*count = 0; *count < output->count && *count < largest; ++*count) {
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

static int exchange(rk_nats *worker, struct round *round)
{
    int status = 0;
    round->id = worker->session.serial + 1;
    worker->session.serial += round->count;
    for (unsigned at = 0; !status && at < round->count; at++) {
        status = check_interrupt(worker);
        status = status ? status : send_output(worker, round, at);
    }
    for (unsigned at = 0; !status && at < round->count; at++)
        status = await_receipt(worker, round);
    worker->output.is_certain = !status;
    worker->counts.rounds++;
    return status;
}

int output_publish(rk_nats *worker)
{
    struct output *output = &worker->output;
    struct round round = { 0 };
    int status = size_round(worker, &round.count);
    if (status || !round.count)
        return status;
    status = exchange(worker, &round);
    if (round.sequence) {
        output_forget(output, round.count);
        output->sequence = output->horizon = round.sequence;
        output->omits_ids = false;
        if (round.count == output->round)
            output->round = 2 * round.count < LARGEST_ROUND ? 2 * round.count : LARGEST_ROUND;
        worker->counts.stored += round.count;
        worker->failing_since = 0;
    } else if (!status) {
        worker->counts.resent += round.count;
        output->round = (round.count + 1) / 2;
        status = handle_refusal(worker, &round);
    }
    json_decref(round.refusal);
    return status;
}
