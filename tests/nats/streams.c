#include "streams.h"

#include <inttypes.h>
#include <unistd.h>

/* Releases `config`. */
static void configure_stream(const char *verb, const char *name, json_t *config,
                             const char *settings)
{
    cr_assert(!json_object_update_new(config, json_loads(format("{%s}", settings), 0, NULL)));
    call_api(format("STREAM.%s.%s", verb, name), keep(json_dumps(config, 0)));
    json_decref(config);
}

static const json_t *part_of_info(const char *stream, const char *request, const char *part)
{
    return json_object_get(call_api(format("STREAM.INFO.%s", stream), request), part);
}

static bool is_deleted(const char *name)
{
    const json_t *answer = try_api(format("STREAM.DELETE.%s", name), "");
    const json_t *code = json_object_get(json_object_get(answer, "error"), "err_code");
    sleep_ns(server.is_cluster ? 20 * MILLISECOND : 0);
    return answer && (!code || json_integer_value(code) == JSStreamNotFoundErr);
}

void replace_stream(const char *name, const char *subject, const char *settings)
{
    WAIT_UNTIL(is_deleted(name));
    /* The duplicate window is the least that servers allow, so that no test passes thanks to it. */
    configure_stream("CREATE", name,
                     json_pack("{ss s[s] si sI}", "name", name, "subjects", subject, "num_replicas",
                               server.node_count, "duplicate_window",
                               (json_int_t)(100 * MILLISECOND)),
                     settings);
    char *literal = format("%s", subject), *wildcard = strchr(literal, '>');
    if (wildcard)
        *wildcard = '0';
    await_stream(literal);
}

void update_stream(const char *name, const char *settings)
{
    configure_stream("UPDATE", name, json_deep_copy(part_of_info(name, "", "config")), settings);
}

void lay_out(enum layout layout)
{
    replace_stream("IN", "in.>", "");
    replace_stream("OUT", "out.>", layout == BATCHED ? "\"allow_atomic\":true" : "");
    cr_assert(!unlink("snapshot") || errno == ENOENT);
    cr_assert(!unlink("second") || errno == ENOENT);
}

void start_with_streams(void)
{
    start_server();
    lay_out(SHARED);
}

/* The message is refused, so nothing is stored. */
static bool is_answered(const char *subject)
{
    jsPubOptions options = { .ExpectStream = "none", .MaxWait = 200 };
    jsErrCode code = 0;
    if (js_Publish(NULL, server.jetstream, subject, "", 0, &options, &code) == NATS_NO_RESPONDERS)
        sleep_ns(10 * MILLISECOND);
    return code == JSStreamNotMatchErr;
}

void await_stream(const char *subject)
{
    WAIT_UNTIL(!server.is_cluster || is_answered(subject));
}

struct node *leader_of(const char *stream)
{
    const char *name;
    WAIT_UNTIL(
        (name = json_string_value(json_object_get(part_of_info(stream, "", "cluster"), "leader"))));
    return &server.nodes[name[strlen("node")] - '0'];
}

uint64_t count_stored(const char *stream)
{
    return json_integer_value(json_object_get(part_of_info(stream, "", "state"), "messages"));
}

uint64_t count_on_subject(const char *stream, const char *subject)
{
    const json_t *state =
        part_of_info(stream, format("{\"subjects_filter\":\"%s\"}", subject), "state");
    return json_integer_value(json_object_get(json_object_get(state, "subjects"), subject));
}

void delete_before(const char *stream, uint64_t sequence)
{
    call_api(format("STREAM.PURGE.%s", stream), format("{\"seq\":%" PRIu64 "}", sequence));
}

void delete_all(const char *stream)
{
    call_api(format("STREAM.PURGE.%s", stream), "");
}
