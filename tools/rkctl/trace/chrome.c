/* Chrome's trace format: an actor is a process, and a track a thread. Events are written one at a
 * time, as a whole trace would take gigabytes as a tree. */
#include <stdlib.h>

#include "text.h"
#include "timeline.h"

/* Above every process's number, as viewers take a thread that has one for its main thread. */
enum { FIRST_THREAD = 10000 };

static const char *const stage_names[] = { [STAGE_COMPUTE] = "compute",
                                           [STAGE_REDUCE] = "reduce",
                                           [STAGE_INPUT] = "input",
                                           [STAGE_OUTPUT] = "output" };

struct writer {
    FILE *out;
    const char *separator;
    int64_t origin_ns;
    bool is_sound;
};

/* Takes `value`. Fifteen digits keep nanoseconds for eleven days. */
static void write_json(struct writer *writer, const char *before, json_t *value)
{
    size_t flags = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15);
    must_have(value);
    writer->is_sound = writer->is_sound && fputs(before, writer->out) >= 0 &&
                       json_dumpf(value, writer->out, flags) == 0;
    json_decref(value);
}

static void write_event(struct writer *writer, json_t *event)
{
    write_json(writer, writer->separator, event);
    writer->separator = ",\n";
}

static json_int_t process_of(uint32_t actor)
{
    return (json_int_t)actor + 1;
}

static json_int_t thread_of(size_t track)
{
    return (json_int_t)track + FIRST_THREAD;
}

static void write_names(struct writer *writer, const struct timeline *timeline,
                        const struct recording *recording)
{
    for (size_t at = 0; at < timeline->track_count; at++) {
        const struct track *track = &timeline->tracks[at];
        json_int_t process = process_of(track->actor);
        if (at == 0 || track[-1].actor != track->actor)
            write_event(writer, json_pack("{ss ss sI s{so}}", "ph", "M", "name", "process_name",
                                          "pid", process, "args", "name",
                                          json_text(recording->actors[track->actor].name)));
        const char *stage = stage_names[track->stage];
        json_t *name = track->stage >= STAGE_INPUT
                           ? json_string(stage)
                           : json_sprintf("%s, shard %u", stage, track->shard);
        write_event(writer, json_pack("{ss ss sI sI s{so}}", "ph", "M", "name", "thread_name",
                                      "pid", process, "tid", thread_of(at), "args", "name", name));
    }
}

static json_t *event_at(const struct writer *writer, const struct slice *slice, const char *phase,
                        const char *name)
{
    return must_have(json_pack("{ss ss ss sI sI sf}", "ph", phase, "name", name, "cat", "rk", "pid",
                               process_of(slice->span->actor), "tid", thread_of(slice->track), "ts",
                               (double)(slice->began_ns - writer->origin_ns) / 1000));
}

static void write_slice(struct writer *writer, const struct slice *slice,
                        const struct recording *recording)
{
    const rk_span *span = slice->span;
    json_t *event = event_at(writer, slice, "X", stage_names[slice->stage]);
    json_t *details = must_have(json_pack("{sI sI so}", "message", (json_int_t)slice->message,
                                          "sent_ns", (json_int_t)span->sent_ns, "actor",
                                          json_text(recording->actors[span->actor].name)));
    if (span->kind == RK_SPAN_HANDLED) {
        json_put(details, "shard", json_integer(span->shard));
        json_put(details, "backend", json_text(rk_backend_name(span->backend)));
    }
    json_put(event, "dur", json_real((double)(slice->ended_ns - slice->began_ns) / 1000));
    json_put(event, "args", details);
    write_event(writer, event);
}

/* Each end binds to the slice that begins at its time. Viewers refuse a flow that runs backwards,
 * which the GPU's clock can make it seem to. */
static void write_flow(struct writer *writer, const struct slice *from, const struct slice *to,
                       size_t id)
{
    if (from->began_ns > to->began_ns)
        return;
    json_t *start = event_at(writer, from, "s", "message");
    json_t *finish = event_at(writer, to, "f", "message");
    json_put(start, "id", json_count(id));
    json_put(finish, "id", json_count(id));
    json_put(finish, "bp", json_string("e"));
    write_event(writer, start);
    write_event(writer, finish);
}

bool timeline_write(const struct timeline *timeline, const struct recording *recording, FILE *out)
{
    const struct slice *slices = timeline->slices;
    struct writer writer = { out, "\n", recording->began_ns, true };
    for (size_t at = 0; at < timeline->slice_count; at++)
        if (slices[at].began_ns < writer.origin_ns)
            writer.origin_ns = slices[at].began_ns;

    writer.is_sound = fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out) >= 0;
    write_names(&writer, timeline, recording);
    for (size_t at = 0; writer.is_sound && at < timeline->slice_count; at++)
        write_slice(&writer, &slices[at], recording);
    for (size_t at = 0; writer.is_sound && at < timeline->slice_count; at++)
        if (slices[at].previous != NO_SLICE)
            write_flow(&writer, &slices[slices[at].previous], &slices[at], at + 1);
    write_json(&writer, "\n],\"otherData\":",
               json_pack("{so ss sI so so}", "runtime", json_text(recording->runtime.name),
                         "version", rk_version(), "origin_ns", (json_int_t)writer.origin_ns,
                         "messages", json_count(timeline->messages), "missed_steps",
                         json_count(recording->missed_spans)));
    return writer.is_sound && fputs("}\n", out) >= 0;
}
