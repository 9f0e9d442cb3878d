#include "recording.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "commands.h"
#include "text.h"

enum {
    POLL_NS = 50000000,      /* half the time between two copies */
    KEPT_NS = 500000000,     /* for how long a span is in the copies */
    LAST_COPY_NS = 500000000 /* how long to wait for the copy that covers the end */
};

bool actor_is_fed_by(const struct traced_actor *actor, uint32_t feeder)
{
    for (size_t at = 0; at < actor->feeder_count; at++)
        if (actor->feeders[at] == feeder)
            return true;
    return false;
}

/* A freed actor's index goes to a later one, which then gets an entry of its own. */
static int take_actors(struct recording *recording, const rk_stats *stats, size_t count)
{
    for (size_t index = 0; index < count && index < RK_MAX_ACTORS; index++) {
        rk_actor_stats actor = { .size = sizeof actor };
        int status = rk_stats_actor(stats, index, &actor);
        if (status)
            return status;
        if (index < recording->index_count &&
            strcmp(recording->actors[recording->entries[index]].name, actor.name) == 0)
            continue;
        recording->actors = must_have(
            reallocarray(recording->actors, recording->actor_count + 1, sizeof *recording->actors));
        struct traced_actor *added = &recording->actors[recording->actor_count];
        *added = (struct traced_actor){ 0 };
        memcpy(added->name, actor.name, sizeof added->name);
        recording->entries[index] = (uint32_t)recording->actor_count++;
        recording->index_count += index == recording->index_count;
    }
    return 0;
}

/* Links are remembered, as one may be gone before its messages are. */
static int take_links(struct recording *recording, const rk_stats *stats, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        rk_link_stats link = { .size = sizeof link };
        int status = rk_stats_link(stats, at, &link);
        if (status)
            return status;
        if (link.to >= recording->index_count)
            continue;
        struct traced_actor *to = &recording->actors[recording->entries[link.to]];
        if (link.from < recording->index_count)
            link.from = recording->entries[link.from];
        if (link.from == RK_NO_ACTOR) {
            to->has_sender = true;
        } else if (!actor_is_fed_by(to, link.from)) {
            to->feeders =
                must_have(reallocarray(to->feeders, to->feeder_count + 1, sizeof link.from));
            to->feeders[to->feeder_count++] = link.from;
        }
    }
    return 0;
}

static bool is_sound(const struct recording *recording, const rk_span *span)
{
    return span->actor < recording->index_count && span->kind <= RK_SPAN_RECEIVED &&
           span->sent_ns >= 0 && span->began_ns >= 0 && span->began_ns <= span->reduce_began_ns &&
           span->reduce_began_ns <= span->ended_ns;
}

static void keep(struct recording *recording, const rk_span *span)
{
    if (recording->span_count == recording->span_room) {
        recording->span_room = 2 * recording->span_room + 1024;
        recording->spans =
            must_have(reallocarray(recording->spans, recording->span_room, sizeof *span));
    }
    recording->spans[recording->span_count] = *span;
    recording->spans[recording->span_count++].actor = recording->entries[span->actor];
}

static int take_spans(struct recording *recording, const rk_stats *stats, size_t count)
{
    for (size_t at = 0; at < count && recording->span_count < MOST_SPANS; at++) {
        rk_span span = { .size = sizeof span };
        int status = rk_stats_span(stats, at, &span);
        if (status)
            return status;
        if (span.number <= recording->newest_number)
            continue;
        /* What precedes the first span seen may be from long before the trace. */
        if (recording->newest_number && span.ended_ns >= recording->began_ns)
            recording->missed_spans += span.number - recording->newest_number - 1;
        recording->newest_number = span.number;
        if (is_sound(recording, &span))
            keep(recording, &span);
        else
            recording->missed_spans++;
    }
    return 0;
}

static int64_t opened_ns(const rk_runtime_stats *runtime)
{
    return (int64_t)((uint64_t)runtime->collected_ns - (uint64_t)runtime->uptime_ns);
}

/* -EOWNERDEAD: the copy was a dead runtime's last. -ENOENT: it has closed, even if another has
 * taken its name. */
static int take_copy(struct recording *recording, const char *name)
{
    rk_stats *stats;
    rk_runtime_stats runtime = { .size = sizeof runtime };
    bool had_spans = recording->newest_number;
    int status = rk_stats_read(name, &stats);
    if (status == 0)
        status = rk_stats_runtime(stats, &runtime);
    if (status == 0 && !recording->runtime.size)
        recording->runtime = runtime;
    if (status == 0 && opened_ns(&runtime) != opened_ns(&recording->runtime))
        status = -ENOENT;
    if (status == 0)
        status = take_actors(recording, stats, runtime.actors);
    if (status == 0)
        status = take_links(recording, stats, runtime.links);
    if (status == 0)
        status = take_spans(recording, stats, runtime.spans);
    if (status == 0) {
        /* A gap shows only between two numbers. */
        int64_t now = rk_now_ns();
        if (now - recording->read_ns > KEPT_NS && (!had_spans || !runtime.spans))
            recording->may_have_missed_more = true;
        recording->read_ns = now;
        recording->collected_ns = runtime.collected_ns;
    }
    rk_stats_free(stats);
    return status == 0 && runtime.state == RK_DEAD ? -EOWNERDEAD : status;
}

int recording_begin(struct recording *recording, const char *name)
{
    int64_t now = rk_now_ns();
    *recording = (struct recording){ .began_ns = now, .read_ns = now };
    int status = take_copy(recording, name);
    if (status == -EOWNERDEAD)
        complain("the runtime '%s' is dead: its process ended without rk_close()", name);
    else if (status)
        complain("%s", rk_last_error());
    return status == 0         ? RKCTL_OK
           : status == -ENOENT ? RKCTL_NONE_FOUND
           : status == -EINVAL ? RKCTL_USAGE
                               : RKCTL_PROBLEM;
}

void recording_continue(struct recording *recording, int64_t duration_ns,
                        const volatile sig_atomic_t *is_stopping)
{
    const char *name = recording->runtime.name;
    int64_t end_ns = recording->began_ns + duration_ns;
    bool has_complained = false, is_last = false;
    while (!is_last && recording->collected_ns < end_ns) {
        if (!*is_stopping)
            nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL); /* a signal cuts it short */
        is_last = *is_stopping || rk_now_ns() >= end_ns + LAST_COPY_NS;
        int status = take_copy(recording, name);
        if (status == -ENOENT || status == -EOWNERDEAD) {
            complain("the trace ends early, as the runtime '%s' has %s", name,
                     status == -ENOENT ? "closed" : "died");
            return;
        }
        if (recording->span_count == MOST_SPANS) {
            complain("the trace ends early, at its limit of %d steps", MOST_SPANS);
            return;
        }
        if (status && !has_complained) { /* the owner's next write may mend the file */
            complain("%s", rk_last_error());
            has_complained = true;
        }
    }
}

void recording_free(struct recording *recording)
{
    for (size_t at = 0; at < recording->actor_count; at++)
        free(recording->actors[at].feeders);
    free(recording->actors);
    free(recording->spans);
}
