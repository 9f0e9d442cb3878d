#include "streams.h"

#include <stdio.h>
#include <string.h>

#include "worker.h"

static int find(rk_nats *worker, const char *subject, char stream[NAME_SIZE])
{
    json_t *answer;
    int status =
        session_call(worker, json_pack("{ss}", "subject", subject), &answer, "STREAM.NAMES");
    if (status)
        return status;
    const json_t *names = json_object_get(answer, "streams");
    const char *name = json_string_value(json_array_get(names, 0));
    if (!name) /* one that we have used may still be loading */
        status = fail(*stream ? RETRY : -ENOENT, "no stream has the subject '%s'; create one first",
                      subject);
    else if (json_array_size(names) > 1)
        status = fail(-EINVAL, "'%s' spans several streams; a partition lies in one", subject);
    else
        snprintf(stream, NAME_SIZE, "%s", name);
    json_decref(answer);
    return status;
}

/* While a stream has no leader, any replica answers, and it may be far behind. */
static int get_info(rk_nats *worker, const char *stream, json_t *request, json_t **answer)
{
    int status = session_call(worker, request, answer, "STREAM.INFO.%s", stream);
    if (status || number_in(json_object_get(*answer, "config"), "num_replicas") <= 1 ||
        *text_in(json_object_get(*answer, "cluster"), "leader"))
        return status;
    json_decref(*answer);
    return fail(RETRY, "stream '%s' has no leader", stream);
}

static int check_settings(rk_nats *worker, const char *stream, bool is_input)
{
    json_t *answer;
    int status = get_info(worker, stream, json_object(), &answer);
    if (status)
        return status;
    const json_t *config = json_object_get(answer, "config");
    if (strcmp(text_in(config, "retention"), "limits") != 0)
        status = fail(-EINVAL,
                      "stream '%s' has %s retention, which deletes messages that a restart needs; "
                      "give it limits retention",
                      stream, text_in(config, "retention"));
    else if (is_input && (int64_t)number_in(config, "max_msgs_per_subject") > 0)
        status = fail(-EINVAL,
                      "stream '%s' limits messages per subject, which deletes input from its "
                      "middle; limit its age, bytes or messages instead",
                      stream);
    else if (!is_input && json_is_true(json_object_get(config, "no_ack")))
        status = fail(-EINVAL, "stream '%s' does not acknowledge what it stores", stream);
    else if (!is_input)
        worker->output.takes_batches = json_is_true(json_object_get(config, "allow_atomic"));
    json_decref(answer);
    return status;
}

int streams_find(rk_nats *worker)
{
    char *input = worker->input.stream, *output = worker->output.stream;
    int status = find(worker, worker->opts.input, input);
    status = status ? status : find(worker, worker->opts.output, output);
    if (!status && strcmp(input, output) == 0)
        return fail(-EINVAL, "stream '%s' holds both the input and the output; give each its own",
                    input);
    status = status ? status : check_settings(worker, input, true);
    return status ? status : check_settings(worker, output, false);
}

int stream_extent(rk_nats *worker, const char *stream, struct extent *extent)
{
    json_t *answer;
    int status = get_info(worker, stream, json_object(), &answer);
    if (status)
        return status;
    const json_t *state = json_object_get(answer, "state");
    uint64_t messages = number_in(state, "messages");
    extent->last = number_in(state, "last_seq");
    extent->first = messages ? number_in(state, "first_seq") : extent->last + 1;
    extent->holes = extent->last + 1 - extent->first - messages;
    json_decref(answer);
    return 0;
}

int stream_has_subject(rk_nats *worker, const char *stream, const char *subject, bool *has)
{
    json_t *answer;
    int status = get_info(worker, stream, json_pack("{ss}", "subjects_filter", subject), &answer);
    if (status)
        return status;
    *has = number_in(json_object_get(json_object_get(answer, "state"), "subjects"), subject);
    json_decref(answer);
    return 0;
}

int stream_last_hole(rk_nats *worker, const char *stream, uint64_t *hole)
{
    json_t *answer;
    int status = get_info(worker, stream, json_pack("{sb}", "deleted_details", true), &answer);
    if (status)
        return status;
    const json_t *deleted = json_object_get(json_object_get(answer, "state"), "deleted");
    *hole = 0;
    for (size_t at = 0; at < json_array_size(deleted); at++) {
        uint64_t sequence = (uint64_t)json_integer_value(json_array_get(deleted, at));
        *hole = sequence > *hole ? sequence : *hole;
    }
    json_decref(answer);
    return 0;
}

int stream_next_on(rk_nats *worker, const char *stream, const char *subject, uint64_t after,
                   uint64_t *next)
{
    json_t *answer,
        *request = json_pack("{sI ss}", "seq", (json_int_t)after + 1, "next_by_subj", subject);
    int status = session_call(worker, request, &answer, "STREAM.MSG.GET.%s", stream);
    *next = 0;
    if (status)
        return status == -ENOMSG ? 0 : status;
    *next = number_in(json_object_get(answer, "message"), "seq");
    json_decref(answer);
    return 0;
}

int stream_message(rk_nats *worker, const char *stream, uint64_t sequence, natsMsg **message)
{
    *message = NULL;
    natsStatus got = js_GetMsg(message, worker->session.jetstream, stream, sequence, NULL, NULL);
    return got == NATS_NOT_FOUND ? 0 : check_nats(got, "read a stored message");
}
