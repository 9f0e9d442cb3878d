#include "io/stage.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/pages.h"
#include "io/source.h"

int rk_stage_allocate(struct rk_stage *stage, size_t most, size_t stride)
{
    stage->messages = rk_alloc_lines(most * stride);
    stage->times = rk_alloc_lines(most * sizeof *stage->times);
    stage->starts = rk_alloc_lines(most * sizeof *stage->starts);
    return stage->messages && stage->times && stage->starts ? 0 : -ENOMEM;
}

void rk_stage_free(struct rk_stage *stage)
{
    free(stage->starts);
    free(stage->times);
    free(stage->messages);
}

static char *next_message(const rk_source *source)
{
    return source->stage.messages + source->stage.count * source->stream.framer.stride;
}

/* Counts in the next message, whose record has `size` bytes. To rk, time 0 means no time. */
static void add_message(struct rk_stage *stage, int64_t time, size_t size)
{
    stage->times[stage->count] = RK_MAX(time, 1);
    stage->starts[stage->count++] = stage->bytes;
    stage->bytes += size;
}

static int add_with_time_field(rk_source *source, size_t size)
{
    int64_t time;
    int status = rk_framer_time(&source->stream.framer, next_message(source), &time);
    if (!status)
        add_message(&source->stage, time, size);
    return status;
}

/* This and decode_record() give 1 if they took a record, 0 if more must come, or else an error. */
static int cut_record(rk_source *source, const char *bytes, size_t length)
{
    const struct rk_framer *framer = &source->stream.framer;
    const size_t at = source->stage.count;
    struct rk_intake one = { .messages = next_message(source),
                             .room = 1,
                             .keys = source->keys ? source->keys + at : NULL,
                             .lengths = source->lengths ? source->lengths + at : NULL };
    const size_t used = rk_framer_cut(framer, bytes, length, &one);
    if (!one.count)
        return rk_framer_look(framer, bytes, length);
    int status = add_with_time_field(source, used);
    return status ? status : 1;
}

static int check_decoded(const rk_source *source, const rk_decoding *record, size_t shown,
                         int result)
{
    const struct rk_framer *framer = &source->stream.framer;
    if (result < 0)
        return rk_fail(result, "%s", record->error ? record->error : "its decoder has failed");
    if (record->used > shown || (result && !record->used) ||
        record->message_length > framer->stride)
        return rk_fail(-EINVAL,
                       "its decoder has used %zu of %zu bytes for a message of %zu, and the actor "
                       "takes at most %u",
                       record->used, shown, record->message_length, framer->stride);
    if (!record->used && shown == framer->record_size)
        return rk_fail(-EMSGSIZE, "a record is longer than %u bytes", framer->record_size);
    if (result && record->time < 0)
        return rk_fail(-ERANGE, "a record's time is negative: %" PRId64 " ns", record->time);
    return 0;
}

/* The decoder sees no more than the longest record, so that a longer one fails however the reads
 * happen to fall. */
static int decode_record(rk_source *source, const char *bytes, size_t length, bool is_last)
{
    const struct rk_framer *framer = &source->stream.framer;
    struct rk_stage *stage = &source->stage;
    const size_t shown = RK_MIN(length, framer->record_size);
    rk_decoding record = { .bytes = bytes,
                           .length = shown,
                           .offset = source->stream.file.offset + stage->bytes,
                           .is_last = is_last && shown == length,
                           .message = next_message(source),
                           .message_length = framer->stride,
                           .key = framer->key };
    const int result = stage->decode(stage->context, &record);
    int status = check_decoded(source, &record, shown, result);
    if (status || !record.used)
        return status;
    if (result) {
        source->keys[stage->count] = record.key;
        source->lengths[stage->count] = (uint32_t)record.message_length;
        add_message(stage, record.time, record.used);
    } else {
        stage->bytes += record.used;
    }
    return 1;
}

/* Fills the stage from the buffer's bytes at `*used`, which it moves on. It gives 1 if the stage is
 * full, 0 if no whole record is left, or else the error of the record that follows. */
static int fill(rk_source *source, size_t *used, bool is_last)
{
    struct rk_stage *stage = &source->stage;
    int found = 1;
    stage->count = stage->bytes = 0;
    while (found > 0 && stage->count < source->most) {
        const char *bytes = source->buffer + *used + stage->bytes;
        const size_t length = source->held - *used - stage->bytes;
        found = !length         ? 0
                : stage->decode ? decode_record(source, bytes, length, is_last)
                                : cut_record(source, bytes, length);
    }
    *used += stage->bytes;
    stage->bytes -= stage->count && source->has_added_lf;
    return found;
}

/* The bytes that come before message `at`, with any records that were skipped. */
static size_t bytes_before(const struct rk_stage *stage, size_t at)
{
    return at == stage->count ? stage->bytes : at ? stage->starts[at] : 0;
}

/* Queues messages from `*sent` on, as many as have room and need no tick between them. */
static int send_part(rk_source *source, size_t *sent)
{
    const struct rk_stage *stage = &source->stage;
    const size_t stride = source->stream.framer.stride, first = *sent;
    const int64_t *times = source->stream.file.has_newest ? stage->times + first : NULL;
    struct rk_intake part;
    int status = rk_source_reserve(source, RK_ABANDON, &part);
    if (status)
        return status;
    const size_t most = RK_MIN(part.room, stage->count - first);
    part.count = times ? rk_timekeeper_admit(&source->timekeeper, times, most) : most;
    part.keys = part.keys ? part.keys + first : NULL;
    part.lengths = part.lengths ? part.lengths + first : NULL;
    memcpy(part.messages, stage->messages + first * stride, part.count * stride);
    *sent += part.count;
    status = rk_source_commit(source, &part, times,
                              bytes_before(stage, *sent) - bytes_before(stage, first));
    return status || (part.count == most && *sent < stage->count) ? status
                                                                  : rk_timekeeper_tick(source);
}

/* Sets `*unsent` to how many messages it could not queue. */
static int send_stage(rk_source *source, uint64_t *unsent)
{
    const struct rk_stage *stage = &source->stage;
    size_t sent = 0;
    int status = 0;
    while (!status && sent < stage->count)
        status = send_part(source, &sent);
    *unsent = stage->count - sent;
    if (!stage->count && stage->bytes) /* it has skipped them all */
        status = rk_source_commit(source, &(struct rk_intake){ 0 }, NULL, stage->bytes);
    return status;
}

int rk_stage_send_buffer(rk_source *source, bool is_last)
{
    char cause[RK_STREAM_SENTENCE_SIZE];
    size_t used = 0;
    uint64_t unsent = 0;
    int found = 1, status = 0;
    rk_timekeeper_stop_waiting(source);
    while (!status && found > 0) {
        if ((found = fill(source, &used, is_last)) < 0) /* a wait for room may replace it */
            snprintf(cause, sizeof cause, "%s", rk_last_error());
        status = send_stage(source, &unsent);
    }
    if (rk_source_abandons(source, status)) {
        for (; found > 0; unsent += source->stage.count)
            found = fill(source, &used, is_last);
        rk_source_count_abandoned(source, unsent);
    }
    if (status)
        return status;
    source->held -= used;
    memmove(source->buffer, source->buffer + used, source->held);
    rk_timekeeper_await_input(source);
    source->input_failed = found < 0;
    return found < 0 ? rk_fail(found, "%s", cause) : 0;
}

int rk_stage_send_datagrams(rk_source *source, size_t count)
{
    struct rk_stage *stage = &source->stage;
    uint64_t unsent;
    int64_t unused;
    if (!count)
        return 0;
    rk_timekeeper_stop_waiting(source);
    stage->count = stage->bytes = 0;
    while (stage->count < count && !add_with_time_field(source, source->lengths[stage->count]))
        continue;
    int status = send_stage(source, &unsent);
    if (rk_source_abandons(source, status))
        rk_source_count_abandoned(source, unsent);
    rk_timekeeper_await_input(source);
    return status || stage->count == count
               ? status
               : rk_framer_time(&source->stream.framer, next_message(source), &unused);
}
