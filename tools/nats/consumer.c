/* Making the partition's consumer anew. An old one would redeliver unacknowledged messages after
 * newer ones. Each has a name of its own, so a worker that was replaced cannot pull from its
 * successor's. */
#include <stdio.h>
#include <string.h>

#include "worker.h"

#define NO_REDELIVERY_NS (SECOND * 3600 * 24 * 3650)

enum { SHOWN_OF_SUBJECT = 32 };

/* "rk-", the output subject as far as a name can hold it, and its hash. */
static void name_prefix(const char *subject, char prefix[NAME_SIZE])
{
    char shown[SHOWN_OF_SUBJECT + 1] = "";
    uint64_t hash = 1;
    for (size_t at = 0; subject[at]; at++) {
        hash = hash_word(hash, (unsigned char)subject[at]);
        if (at < SHOWN_OF_SUBJECT)
            shown[at] = strchr("./\\%", subject[at]) ? '_' : subject[at];
    }
    snprintf(prefix, NAME_SIZE, "rk-%s-%016" PRIx64 "-", shown, hash);
}

static int delete_predecessors(rk_nats *worker, const char *prefix)
{
    const char *stream = worker->input.stream;
    for (json_int_t offset = 0;;) {
        json_t *answer;
        int status = session_call(worker, json_pack("{sI}", "offset", offset), &answer,
                                  "CONSUMER.NAMES.%s", stream);
        if (status)
            return status;
        const json_t *names = json_object_get(answer, "consumers");
        size_t count = json_array_size(names);
        bool is_last_page = !count || (uint64_t)offset + count >= number_in(answer, "total");
        for (size_t at = 0; !status && at < count; at++) {
            const char *name = json_string_value(json_array_get(names, at));
            if (name && strncmp(name, prefix, strlen(prefix)) == 0)
                status = session_call(worker, json_object(), NULL, "CONSUMER.DELETE.%s.%s", stream,
                                      name);
            else
                offset++;
        }
        json_decref(answer);
        if (status || is_last_page)
            return status;
    }
}

/* A stream that was deleted and made again has other messages under the same sequences. */
static int check_same_stream(rk_nats *worker)
{
    const struct input *input = &worker->input;
    struct extent extent;
    natsMsg *message = NULL;
    int status = stream_extent(worker, input->stream, &extent);
    if (status)
        return status;
    bool same = extent.last >= input->position;
    if (same && input->last_sequence >= extent.first) {
        natsStatus got = js_GetMsg(&message, worker->session.jetstream, input->stream,
                                   input->last_sequence, NULL, NULL);
        if (got != NATS_NOT_FOUND && (status = check_nats(got, "read the last input again")))
            return status;
        same = !message || (uint64_t)natsMsg_GetTime(message) == input->last_stored_at;
        natsMsg_Destroy(message);
    }
    return same ? 0
                : fail(-ENODATA,
                       "stream '%s' is not the one that was read up to sequence %" PRIu64
                       ": it was made anew or has lost its end; start again with a new output "
                       "subject and snapshot",
                       input->stream, input->position);
}

int input_attach(rk_nats *worker)
{
    struct input *input = &worker->input;
    name_prefix(worker->opts.output, input->consumer);
    int status = check_same_stream(worker);
    status = status ? status : delete_predecessors(worker, input->consumer);
    if (status)
        return status;
    input->heard_at = rk_now_ns();
    size_t length = strlen(input->consumer);
    snprintf(input->consumer + length, NAME_SIZE - length, "%.8s", worker->session.id);
    /* Only a snapshot acknowledges, so any limit on unacknowledged messages could stall us. */
    json_t *request = json_pack(
        "{ss s{ss ss ss sI ss sI si}}", "stream_name", input->stream, "config", "durable_name",
        input->consumer, "filter_subject", worker->opts.input, "deliver_policy",
        "by_start_sequence", "opt_start_seq", (json_int_t)input->position + 1, "ack_policy", "all",
        "ack_wait", (json_int_t)NO_REDELIVERY_NS, "max_ack_pending", -1);
    return session_call(worker, request, NULL, "CONSUMER.DURABLE.CREATE.%s.%s", input->stream,
                        input->consumer);
}

void input_detach(struct input *input)
{
    while (input_is_held(input))
        natsMsg_Destroy(input->held[input->held_next++].message);
    natsMsg_Destroy(input->last_sent);
    input->last_sent = NULL;
    input->delivered = input->asked = 0;
}

int input_acknowledge(rk_nats *worker)
{
    struct input *input = &worker->input;
    if (!input->last_sent)
        return 0;
    natsStatus status = natsConnection_PublishString(worker->session.connection,
                                                     natsMsg_GetReply(input->last_sent), "+ACK");
    natsMsg_Destroy(input->last_sent);
    input->last_sent = NULL;
    return check_nats(status, "acknowledge input");
}
