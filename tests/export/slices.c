#include "slices.h"

#include <glob.h>
#include <math.h>

static json_int_t integer_at(json_t *value, const char *path)
{
    return json_integer_value(json_at(value, path));
}

static int64_t ns_at(json_t *event, const char *key)
{
    return llround(json_number_value(json_at(event, key)) * 1000);
}

static bool has(json_t *event, const char *key, const char *text)
{
    const char *found = json_string_value(json_object_get(event, key));
    return found && strcmp(found, text) == 0;
}

static const char *process_name(json_t *events, json_int_t process)
{
    size_t at;
    json_t *event;
    json_array_foreach(events, at, event)
    {
        if (has(event, "name", "process_name") && integer_at(event, "pid") == process)
            return text_at(event, "args.name");
    }
    cr_assert_fail("process %lld has no name", process);
    return NULL;
}

static void add_slice(struct trace *trace, json_t *events, json_t *event, int64_t origin_ns)
{
    struct slice slice = {
        .actor = process_name(events, integer_at(event, "pid")),
        .stage = text_at(event, "name"),
        .backend = json_string_value(json_object_get(json_at(event, "args"), "backend")),
        .thread = integer_at(event, "tid"),
        .message = integer_at(event, "args.message"),
        .sent_ns = integer_at(event, "args.sent_ns"),
        .began_ns = origin_ns + ns_at(event, "ts"),
    };
    slice.ended_ns = slice.began_ns + ns_at(event, "dur");
    cr_assert(slice.began_ns >= origin_ns && slice.ended_ns >= slice.began_ns);
    for (const struct slice *other = trace->slices; other < trace->slices + trace->count; other++)
        if (other->thread == slice.thread && other->began_ns <= slice.ended_ns &&
            slice.began_ns <= other->ended_ns)
            cr_assert_fail("messages %lld and %lld overlap", other->message, slice.message);
    trace->slices[trace->count++] = slice;
}

static struct slice *slice_under(struct trace *trace, json_t *event, int64_t origin_ns)
{
    json_int_t thread = integer_at(event, "tid");
    int64_t ns = origin_ns + ns_at(event, "ts");
    for (struct slice *slice = trace->slices; slice < trace->slices + trace->count; slice++)
        if (slice->thread == thread && slice->began_ns <= ns && ns <= slice->ended_ns)
            return slice;
    cr_assert_fail("flow %lld touches no slice", integer_at(event, "id"));
    return NULL;
}

struct trace load_trace(const char *path)
{
    json_error_t error;
    struct trace trace = { json_load_file(path, JSON_REJECT_DUPLICATES, &error) };
    cr_assert_not_null(trace.json, "%s", error.text);
    json_t *events = json_at(trace.json, "traceEvents"), *event;
    int64_t origin_ns = integer_at(trace.json, "otherData.origin_ns");
    trace.messages = integer_at(trace.json, "otherData.messages");
    trace.slices = calloc(json_array_size(events) + 1, sizeof *trace.slices);
    cr_assert_not_null(trace.slices);
    size_t at;
    json_int_t last_flow = 0;
    json_array_foreach(events, at, event)
    {
        if (has(event, "ph", "X"))
            add_slice(&trace, events, event, origin_ns);
        if (!has(event, "ph", "s"))
            continue;
        json_t *finish = json_array_get(events, at + 1);
        cr_assert(has(finish, "ph", "f") && has(finish, "bp", "e"));
        cr_assert_gt(integer_at(event, "id"), last_flow);
        last_flow = integer_at(event, "id");
        cr_assert(integer_at(finish, "id") == last_flow &&
                  ns_at(event, "ts") <= ns_at(finish, "ts"));
        struct slice *to = slice_under(&trace, finish, origin_ns);
        to->previous = slice_under(&trace, event, origin_ns);
        cr_assert_eq(to->previous->message, to->message);
    }
    return trace;
}

void free_trace(struct trace *trace)
{
    json_decref(trace->json);
    free(trace->slices);
}

const struct slice *find_slice(const struct trace *trace, json_int_t message, const char *actor,
                               const char *stage)
{
    for (const struct slice *slice = trace->slices; slice < trace->slices + trace->count; slice++)
        if (slice->message == message && !strcmp(slice->actor, actor) &&
            !strcmp(slice->stage, stage))
            return slice;
    return NULL;
}

static bool has_draft(void)
{
    glob_t found;
    int status = glob(scratch_path(".rkctl-*").text, 0, NULL, &found);
    globfree(&found);
    return status == 0;
}

struct child start_tracing(const char *name, const char *path)
{
    struct child child = start_rkctl("trace", name, "--seconds", "3600", "-o", path);
    WAIT_UNTIL(has_draft());
    return child;
}
