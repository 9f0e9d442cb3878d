/* Making the partition's consumer anew. An old one would redeliver unacknowledged messages after
 * newer ones. Each has a name of its own, so a worker that was replaced cannot pull from its
 * successor's. */
#include <stdio.h>
#include <string.h>

#include "worker.h"

#define NO_REDELIVERY_NS (SECOND * 3600 * 24 * 3650)

enum { SHOWN_OF_SUBJECT = 32, SHOWN_OF_ID = 8, PREFIX_SIZE = 64 };

/* A name is this prefix, and the beginnings of the worker's id and the session's. The prefix is
 * "rk-", the output subject as far as a name can hold it, and its hash. */
static void name_prefix(const char *subject, char prefix[PREFIX_SIZE])
{
    char shown[SHOWN_OF_SUBJECT + 1] = "";
    for (size_t at = 0; subject[at] && at < SHOWN_OF_SUBJECT; at++)
        shown[at] = strchr("./\\%", subject[at]) ? '_' : subject[at];
    snprintf(prefix, PREFIX_SIZE, "rk-%s-%016" PRIx64 "-", shown, hash_text(subject));
}

/* Gives an array of the names that begin with `prefix`. Release it, also after an error. */
static int list_consumers(rk_nats *worker, const char *prefix, json_t **found)
{
    *found = json_array();
    for (json_int_t offset = 0;;) {
        json_t *answer;
        int status = session_call(worker, json_pack("{sI}", "offset", offset), &answer,
                                  "CONSUMER.NAMES.%s", worker->input.stream);
        if (status)
            return status;
        const json_t *names = json_object_get(answer, "consumers");
        size_t count = json_array_size(names);
        for (size_t at = 0; !status && at < count; at++) {
            json_t *name = json_array_get(names, at);
            if (json_is_string(name) &&
                strncmp(json_string_value(name), prefix, strlen(prefix)) == 0 &&
                json_array_append(*found, name))
                status = fail(-ENOMEM, "out of memory for the names of consumers");
        }
        offset += (json_int_t)count;
        bool is_last_page = !count || (uint64_t)offset >= number_in(answer, "total");
        json_decref(answer);
        if (status || is_last_page)
            return status;
    }
}

static int delete_predecessors(rk_nats *worker, const char *prefix)
{
    json_t *names;
    int status = list_consumers(worker, prefix, &names);
    for (size_t at = 0; !status && at < json_array_size(names); at++)
        status = session_call(worker, json_object(), NULL, "CONSUMER.DELETE.%s.%s",
                              worker->input.stream, json_string_value(json_array_get(names, at)));
    json_decref(names);
    return status;
}

/* The outputs cannot tell which of two workers is the successor, as a frozen worker's may still be
 * stored after the other's. */
int input_check_not_replaced(rk_nats *worker)
{
    if (!worker->counts.connections)
        return 0;
    char prefix[PREFIX_SIZE];
    json_t *names;
    name_prefix(worker->opts.output, prefix);
    int status = list_consumers(worker, prefix, &names);
    bool is_replaced = !status && json_array_size(names);
    for (size_t at = 0; at < json_array_size(names); at++)
        is_replaced &= strncmp(json_string_value(json_array_get(names, at)) + strlen(prefix),
                               worker->id, SHOWN_OF_ID) != 0;
    json_decref(names);
    return is_replaced
               ? fail(-EBUSY, "another worker has taken over '%s'; a partition has only one",
                      worker->opts.output)
               : status;
}

/* A stream that was made anew, or has lost its end in a power cut, gives sequences out again. That
 * is fatal for those of inputs that the pipeline has had. Those that were only passed over are
 * looked at again. */
static int check_same_stream(rk_nats *worker)
{
    struct input *input = &worker->input;
    uint64_t read = input->last_sequence > input->origin ? input->last_sequence : input->origin;
    uint64_t next = 0;
    struct extent extent;
    natsMsg *last = NULL;
    int status = stream_extent(worker, input->stream, &extent);
    if (!status && input->last_sequence >= extent.first)
        status = stream_message(worker, input->stream, input->last_sequence, &last);
    bool differs = last && (uint64_t)natsMsg_GetTime(last) != input->last_stored_at;
    natsMsg_Destroy(last);
    if (!status && (differs || extent.last < read))
        return fail(-ENODATA,
                    "stream '%s' is not the one that was read up to sequence %" PRIu64
                    ": it was made anew or has lost its end; start again with a new output "
                    "subject and snapshot",
                    input->stream, read);
    if (!status && input->position > read)
        status = stream_next_on(worker, input->stream, worker->opts.input, read, &next);
    if (status)
        return status;
    uint64_t passed = next ? next - 1 : extent.last;
    input->position = passed < input->position ? passed : input->position;
    return 0;
}

int input_attach(rk_nats *worker)
{
    struct input *input = &worker->input;
    char prefix[PREFIX_SIZE];
    name_prefix(worker->opts.output, prefix);
    int status = check_same_stream(worker);
    status = status ? status : delete_predecessors(worker, prefix);
    if (status)
        return status;
    input->heard_at = rk_now_ns();
    snprintf(input->consumer, NAME_SIZE, "%s%.*s%.*s", prefix, SHOWN_OF_ID, worker->id, SHOWN_OF_ID,
             worker->session.id);
    /* Only a snapshot acknowledges, so any limit on unacknowledged messages could stall us. */
    json_t *answer;
    json_t *request = json_pack(
        "{ss s{ss ss ss sI ss sI si}}", "stream_name", input->stream, "config", "durable_name",
        input->consumer, "filter_subject", worker->opts.input, "deliver_policy",
        "by_start_sequence", "opt_start_seq", (json_int_t)input->position + 1, "ack_policy", "all",
        "ack_wait", (json_int_t)NO_REDELIVERY_NS, "max_ack_pending", -1);
    status = session_call(worker, request, &answer, "CONSUMER.DURABLE.CREATE.%s.%s", input->stream,
                          input->consumer);
    if (status)
        return status;
    /* The server gives a consumer its own max_request_batch, and refuses larger pulls. */
    uint64_t most = number_in(json_object_get(answer, "config"), "max_batch");
    input->largest_pull = most && most < LARGEST_PULL ? (unsigned)most : LARGEST_PULL;
    json_decref(answer);
    return 0;
}

void input_detach(struct input *input)
{
    while (input_is_held(input))
        natsMsg_Destroy(input->held[input->held_next++].message);
    natsMsg_Destroy(input->last_sent);
    input->last_sent = NULL;
    input->delivered = input->asked = 0;
    input->starved_since = 0;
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
