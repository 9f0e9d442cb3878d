#include "io/timekeeper.h"

#include "base/clock.h"
#include "io/source.h"

enum { STRETCH_MESSAGES = 1 << 15, PACE_POLL_MS = 1 };

int rk_timekeeper_settle(struct rk_timekeeper *keeper, const rk_source_opts *opts)
{
    const bool decodes_time = opts->flags & RK_SOURCE_DECODES_TIME;
    *keeper = (struct rk_timekeeper){ .lateness_ns = opts->lateness_ns, .idle_ns = opts->idle_ns };
    if (decodes_time && !opts->decode)
        return rk_fail(-EINVAL, "RK_SOURCE_DECODES_TIME needs a decoder");
    if (opts->lateness_ns < 0 || opts->watermark_step_ns < 0 || opts->idle_ns < 0)
        return rk_fail(-EINVAL, "lateness_ns, watermark_step_ns and idle_ns may not be negative");
    if (opts->time_size || decodes_time)
        keeper->step_ns = opts->watermark_step_ns ? opts->watermark_step_ns : RK_MS;
    else if (opts->lateness_ns || opts->watermark_step_ns || opts->idle_ns)
        return rk_fail(-EINVAL, "lateness_ns, watermark_step_ns and idle_ns need a time field, or "
                                "RK_SOURCE_DECODES_TIME");
    return 0;
}

static int64_t watermark_of(const struct rk_timekeeper *keeper, int64_t newest)
{
    return RK_MAX(newest - keeper->lateness_ns, 0) / keeper->step_ns * keeper->step_ns;
}

size_t rk_timekeeper_admit(struct rk_timekeeper *keeper, const int64_t *times, size_t count)
{
    int64_t newest = keeper->newest;
    size_t at = 0;
    for (; at < count && !keeper->is_idle; at++) {
        /* The first comparison spares most records the division. */
        if (times[at] < newest - keeper->lateness_ns && times[at] >= keeper->sent &&
            times[at] < watermark_of(keeper, newest))
            break;
        newest = RK_MAX(newest, times[at]);
    }
    keeper->newest = newest;
    return at;
}

/* Sends a tick, or for time 0 an idle record. It waits for room as for a message, and so hears the
 * source's orders meanwhile. */
static int send_control(rk_source *source, enum rk_order last, int64_t time)
{
    for (;;) {
        struct rk_intake room;
        int status = rk_source_reserve(source, last, &room);
        if (!status)
            status = rk_commit(source->sender, 0, NULL, NULL);
        if (!status)
            status = time ? rk_send_tick(source->sender, time, 0) : rk_send_idle(source->sender, 0);
        if (status != -EAGAIN)
            return status;
    }
}

int rk_timekeeper_tick(rk_source *source)
{
    struct rk_timekeeper *keeper = &source->timekeeper;
    const int64_t watermark = keeper->step_ns ? watermark_of(keeper, keeper->newest) : 0;
    if (watermark <= keeper->sent && !keeper->is_idle)
        return 0;
    rk_store_relaxed(&keeper->sent, watermark); /* see is_ahead_of_another_file() */
    keeper->is_idle = false;
    return send_control(source, RK_ABANDON, RK_MAX(watermark, 1)); /* nothing is older than 1 */
}

/* The snapshot may be from between a batch and its tick, so the watermark is sent again. The source
 * may also have been idle then, and has to hold the clock before its next message. */
int rk_timekeeper_start(rk_source *source)
{
    struct rk_timekeeper *keeper = &source->timekeeper;
    keeper->newest = source->stream.file.newest;
    keeper->is_idle = keeper->idle_ns && !source->stream.endpoint.is_on_disk;
    int status = rk_timekeeper_tick(source);
    rk_timekeeper_await_input(source);
    return status;
}

/* A pipe or a socket may be silent for good, or lose data while nobody reads it. */
static bool is_paced(const struct rk_stream *stream)
{
    return stream->file.has_newest && stream->endpoint.is_on_disk;
}

static bool is_ahead_of_another_file(const rk_source *source)
{
    const rk_actor *actor = source->stream.actor;
    struct rk_streams *streams = actor->runtime->streams;
    bool is_ahead = false;
    pthread_mutex_lock(&streams->lock);
    for (const struct rk_stream *other = streams->first; other; other = other->next)
        if (other->actor == actor && is_paced(other) && !other->ended)
            is_ahead |= rk_load_relaxed(&((const rk_source *)other)->timekeeper.sent) <
                        source->timekeeper.stretch_watermark; /* relaxed, as it is only compared */
    pthread_mutex_unlock(&streams->lock);
    return is_ahead;
}

int rk_timekeeper_keep_pace(rk_source *source)
{
    struct rk_timekeeper *keeper = &source->timekeeper;
    struct rk_stream *stream = &source->stream;
    if (!is_paced(stream) || stream->counts.messages - keeper->stretch_messages < STRETCH_MESSAGES)
        return 0;
    while (is_ahead_of_another_file(source)) {
        int status = rk_channel_rest(&stream->channel, PACE_POLL_MS);
        if (status != -EAGAIN || (status = rk_source_check(source)))
            return status;
    }
    keeper->stretch_messages = stream->counts.messages;
    keeper->stretch_watermark = keeper->sent;
    return 0;
}

void rk_timekeeper_stop_waiting(rk_source *source)
{
    source->stream.channel.wake_at = 0;
    source->stream.channel.is_overdue = false;
}

/* A file's input is all there, however slow its disk is. */
void rk_timekeeper_await_input(rk_source *source)
{
    const struct rk_timekeeper *keeper = &source->timekeeper;
    if (keeper->idle_ns && !keeper->is_idle && !source->stream.endpoint.is_on_disk)
        source->stream.channel.wake_at = rk_deadline(keeper->idle_ns);
}

int rk_timekeeper_check_idle(rk_source *source)
{
    if (!source->stream.channel.is_overdue)
        return 0;
    rk_timekeeper_stop_waiting(source);
    source->timekeeper.is_idle = true;
    return send_control(source, RK_FINISH, 0);
}
