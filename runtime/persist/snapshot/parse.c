/* Taking a snapshot's body apart. A checksum proves only that nothing changed since the writing,
 * so every number that an engine will rely on is checked here. */
#include <rk/graph.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "persist/snapshot/image.h"

enum { PORTS = 4, LEAST_SHARD_BYTES = 88, LEAST_LINK_BYTES = 65, LEAST_RING_BYTES = 13 };

static int refuse(const char *what)
{
    return rk_fail(-EBADMSG, "it holds %s", what);
}

static int check(const struct rk_reader *in, bool sound, const char *otherwise)
{
    return in->overrun ? refuse("less than its counts say") : sound ? 0 : refuse(otherwise);
}

/* The bytes that are left bound the memory that a count can ask for. */
static void *make_array(const struct rk_reader *in, size_t count, size_t each, size_t least_bytes,
                        int *status)
{
    *status = check(in, count <= in->left / least_bytes, "less than its counts say");
    void *array = *status ? NULL : calloc(count + 1, each);
    if (!*status && !array)
        *status = rk_fail(-ENOMEM, "out of memory for a snapshot");
    return array;
}

static bool get_text(struct rk_reader *in, char *text, size_t size)
{
    uint32_t length = rk_get32(in);
    const uint8_t *bytes = rk_get_bytes(in, length);
    if (!bytes || length >= size || memchr(bytes, 0, length))
        return false;
    memcpy(text, bytes, length);
    return true;
}

/* Each free row is on the one stack, each forgotten row on the other, and none is twice on any. */
static int parse_rows(struct rk_reader *in, struct rk_saved_shard *shard, uint32_t state_size)
{
    enum { ON_NEITHER, FREED, LISTED };
    int status;
    uint8_t *places = make_array(in, shard->used, 1, 1, &status);
    if (!places)
        return status;
    bool sound = true;
    for (uint64_t at = 0; sound && at < (uint64_t)shard->freed + shard->listed; at++) {
        uint32_t row = rk_image_number(shard->stacks, at);
        sound = row < shard->used && places[row] == ON_NEITHER;
        if (sound)
            places[row] = at < shard->freed ? FREED : LISTED;
    }
    shard->rows = *in;
    for (uint32_t at = 0; sound && at < shard->used; at++) {
        struct rk_saved_row row = rk_image_get_row(in, state_size);
        shard->keys += row.state != NULL;
        sound = row.kind <= RK_SAVED_STAMPED && row.time >= 0 && row.stamp <= INT64_MAX &&
                (uint64_t)row.timer < (row.state ? INT64_MAX : 1) &&
                (row.kind == RK_SAVED_FREE) == (places[at] == FREED) &&
                (row.kind != RK_SAVED_FORGOTTEN || places[at] == LISTED);
    }
    free(places);
    return check(in, sound, "a table whose rows and free lists disagree");
}

static bool has_sound_sweep(const struct rk_saved_shard *shard, bool stateful)
{
    return shard->phase <= RK_SAVED_ENDED && shard->tick_time >= 0 &&
           shard->sweep_row <= shard->sweep_end &&
           shard->sweep_end <= (stateful ? shard->used : 1) &&
           (stateful ? shard->evictions < shard->capacity : shard->phase != RK_SAVED_EVICTING);
}

/* Without clocks, a sweep has the one part that its phase names. */
static int parse_clock(struct rk_reader *in, const struct rk_saved_actor *actor,
                       struct rk_saved_shard *shard)
{
    const bool is_ticking = shard->phase == RK_SAVED_TICKING;
    const bool is_finishing = shard->phase == RK_SAVED_FINISHING;
    if (!(actor->flags & RK_SAVED_CLOCKS)) {
        shard->clock = shard->newest_watermark =
            actor->flags & RK_SAVED_TIMED ? 0 : shard->tick_time;
        shard->due = is_ticking     ? RK_SAVED_DUE_TICK | RK_SAVED_DUE_EXPIRY
                     : is_finishing ? RK_SAVED_DUE_END
                                    : 0;
        return 0;
    }
    shard->clock = (int64_t)rk_get(in, 8);
    shard->newest_watermark = (int64_t)rk_get(in, 8);
    shard->late = rk_get(in, 8);
    shard->due = rk_get32(in);
    const uint32_t parts = shard->due & ~(uint32_t)RK_SAVED_DUE_EXPIRY;
    return check(in,
                 shard->clock >= 0 && shard->newest_watermark >= 0 &&
                     parts < 2 * RK_SAVED_DUE_END && is_finishing == (parts >= RK_SAVED_DUE_END) &&
                     is_ticking == (parts && parts < RK_SAVED_DUE_LAST_TIMERS) &&
                     (is_finishing || parts < RK_SAVED_DUE_LAST_TIMERS),
                 "an impossible clock");
}

static int parse_backlog(struct rk_reader *in, struct rk_saved_backlog *backlog)
{
    backlog->stride = rk_get32(in);
    backlog->made = rk_get(in, 8);
    backlog->kept = rk_get32(in);
    backlog->records = *in;
    bool sound =
        backlog->kept <= backlog->made && backlog->made <= INT64_MAX && backlog->kept <= in->left;
    for (uint32_t at = 0; sound && at < backlog->kept; at++) {
        struct rk_saved_record record = rk_image_get_record(in);
        sound = record.kind == RK_SAVED_MESSAGE && record.flags < RK_SAVED_DEADLINE &&
                record.time >= 0 && record.length <= backlog->stride;
    }
    return check(in, sound, "an impossible output that waits for a reader");
}

static int parse_shard(struct rk_reader *in, const struct rk_saved_actor *actor,
                       struct rk_saved_shard *shard)
{
    bool stateful = actor->flags & RK_SAVED_STATEFUL;
    shard->processed = rk_get(in, 8);
    shard->dropped = rk_get(in, 8);
    shard->failed = rk_get(in, 8);
    shard->total_ns = rk_get(in, 8);
    shard->min_ns = rk_get(in, 8);
    shard->max_ns = rk_get(in, 8);
    shard->tick_time = (int64_t)rk_get(in, 8);
    shard->phase = rk_get32(in);
    shard->sweep_row = rk_get32(in);
    shard->sweep_end = rk_get32(in);
    shard->evictions = rk_get32(in);
    int status = parse_clock(in, actor, shard);
    shard->params = rk_get_bytes(in, actor->params_size);
    shard->capacity = rk_get32(in);
    shard->used = rk_get32(in);
    shard->freed = rk_get32(in);
    shard->listed = rk_get32(in);
    shard->stacks = rk_get_bytes(in, 4 * ((uint64_t)shard->freed + shard->listed));
    if (!status)
        status = check(
            in, shard->used <= shard->capacity && shard->capacity <= (stateful ? RK_MAX_KEYS : 0),
            "a table of an impossible size");
    if (!status)
        status = check(in, has_sound_sweep(shard, stateful), "a sweep outside its table");
    if (!status)
        status = parse_rows(in, shard, actor->state_size);
    for (int port = 0; !status && (actor->flags & RK_SAVED_BACKLOGS) && port < RK_SAVED_PORTS;
         port++)
        status = parse_backlog(in, &shard->backlogs[port]);
    return status;
}

static int parse_actor(struct rk_reader *in, struct rk_saved_actor *actor)
{
    bool named = get_text(in, actor->name, sizeof actor->name) &&
                 get_text(in, actor->type, sizeof actor->type);
    actor->flags = rk_get32(in);
    actor->state_version = rk_get32(in);
    actor->state_size = rk_get32(in);
    actor->params_size = rk_get32(in);
    actor->spread = rk_get32(in);
    actor->run_length = rk_get32(in);
    actor->shard_count = rk_get32(in);
    actor->dropped_outside = rk_get(in, 8);
    int status = check(in,
                       named && actor->flags < 2 * RK_SAVED_CLOCKS && actor->shard_count >= 1 &&
                           actor->shard_count <= RK_MAX_SHARDS,
                       "an actor with an impossible name, flag or number of shards");
    if (!status)
        actor->shards =
            make_array(in, actor->shard_count, sizeof *actor->shards, LEAST_SHARD_BYTES, &status);
    for (uint32_t at = 0; !status && at < actor->shard_count; at++)
        status = parse_shard(in, actor, &actor->shards[at]);
    return status;
}

static bool is_sound_record(const rk_snapshot *snapshot, const struct rk_saved_link *link,
                            const struct rk_saved_record *record)
{
    bool from_sender = link->from == RK_SAVED_NONE;
    if (record->flags >= 2 * RK_SAVED_TURN || record->origin >= RK_SAVED_ORIGINS ||
        record->time < 0 || record->deadline < 0 ||
        (!from_sender && (record->flags & RK_SAVED_DEADLINE)) ||
        (record->kind >= RK_SAVED_END && record->flags))
        return false;
    switch (record->kind) {
    case RK_SAVED_MESSAGE:
        return record->length <= link->stride;
    case RK_SAVED_NOTICE:
        return record->length <= (from_sender ? 0 : (uint32_t)INT32_MAX + 1);
    case RK_SAVED_REFUSAL:
        return !from_sender && record->length < snapshot->actor_count;
    case RK_SAVED_END:
        return !record->length;
    case RK_SAVED_TICK:
    case RK_SAVED_IDLE:
        return link->to != RK_SAVED_NONE && !record->length &&
               (int64_t)record->key >= (from_sender && record->kind == RK_SAVED_TICK);
    case RK_SAVED_PARAMS:
        return from_sender && record->length == snapshot->actors[link->to].params_size;
    default:
        return false;
    }
}

static int parse_ring(struct rk_reader *in, const rk_snapshot *snapshot,
                      const struct rk_saved_link *link, uint32_t index)
{
    struct rk_saved_ring *ring = &link->rings[index];
    ring->ordinal = rk_get(in, 8);
    ring->count = rk_get32(in);
    ring->first_is_taken = rk_get(in, 1);
    if (rk_image_has_clocks(snapshot, link->to)) {
        ring->watermark = (int64_t)rk_get(in, 8);
        ring->holds_clock = rk_get(in, 1);
        ring->has_told_time = rk_get(in, 1);
    }
    ring->records = *in;
    bool sound = ring->watermark >= 0 &&
                 (!ring->first_is_taken || (ring->count && link->to != RK_SAVED_NONE));
    if (sound && ring->first_is_taken) {
        uint32_t phase = snapshot->actors[link->to].shards[index % link->consumers].phase;
        struct rk_reader ahead = *in;
        uint32_t kind = rk_image_get_record(&ahead).kind;
        sound = (kind == RK_SAVED_TICK && phase == RK_SAVED_TICKING) ||
                (kind == RK_SAVED_END && phase == RK_SAVED_FINISHING);
    }
    for (uint32_t at = 0; sound && !in->overrun && at < ring->count; at++) {
        struct rk_saved_record record = rk_image_get_record(in);
        sound = is_sound_record(snapshot, link, &record) && !ring->has_end &&
                !(ring->has_params && record.kind == RK_SAVED_PARAMS);
        ring->has_end = record.kind == RK_SAVED_END;
        ring->has_params |= record.kind == RK_SAVED_PARAMS;
    }
    bool ended = rk_image_has_ended(snapshot, link, index / link->consumers);
    return check(in, sound && ring->has_end == (ended && ring->count),
                 "a queued record that cannot be where it is");
}

static bool is_end_of_link(const rk_snapshot *snapshot, uint32_t actor, uint32_t port)
{
    return (actor == RK_SAVED_NONE || actor < snapshot->actor_count) && port < PORTS;
}

static uint32_t shards_at(const rk_snapshot *snapshot, uint32_t actor)
{
    return actor == RK_SAVED_NONE ? 1 : snapshot->actors[actor].shard_count;
}

static int parse_link(struct rk_reader *in, const rk_snapshot *snapshot, struct rk_saved_link *link)
{
    link->from = rk_get32(in);
    link->from_port = rk_get32(in);
    link->to = rk_get32(in);
    link->to_port = rk_get32(in);
    bool named = get_text(in, link->name, sizeof link->name);
    link->stride = rk_get32(in);
    link->origin = rk_get32(in);
    link->closed = rk_get32(in);
    link->messages = rk_get(in, 8);
    link->controls = rk_get(in, 8);
    if (snapshot->version >= 2) {
        link->file.flags = rk_get32(in);
        link->file.checksum = rk_get32(in);
        link->file.offset = rk_get(in, 8);
        link->file.head_size = link->file.flags & RK_FILE_HAS_HEAD ? rk_get32(in) : 0;
        link->file.head_checksum = link->file.flags & RK_FILE_HAS_HEAD ? rk_get32(in) : 0;
        link->file.newest = link->file.flags & RK_FILE_HAS_NEWEST ? (int64_t)rk_get(in, 8) : 0;
    } else {
        link->file.flags = RK_FILE_IS_UNKNOWN;
    }
    int status = check(in,
                       named && link->from != link->to && link->file.flags <= RK_FILE_FLAGS &&
                           link->file.newest >= 0 && link->file.offset <= INT64_MAX &&
                           link->origin < RK_SAVED_ORIGINS &&
                           is_end_of_link(snapshot, link->from, link->from_port) &&
                           is_end_of_link(snapshot, link->to, link->to_port) &&
                           (!link->closed || link->from == RK_SAVED_NONE),
                       "a link between things that it does not have");
    if (status)
        return status;
    link->producers = shards_at(snapshot, link->from);
    link->consumers = shards_at(snapshot, link->to);
    link->turns = rk_get_bytes(in, 4 * (size_t)link->consumers);
    uint32_t rings = link->producers * link->consumers;
    link->rings = make_array(in, rings, sizeof *link->rings, LEAST_RING_BYTES, &status);
    for (uint32_t at = 0; !status && at < link->consumers; at++) {
        uint32_t turn = rk_image_number(link->turns, at);
        bool ordered =
            link->from != RK_SAVED_NONE && snapshot->actors[link->from].spread == RK_SPREAD_ORDERED;
        status = check(in, turn == RK_SAVED_NONE || (ordered && turn < link->producers),
                       "a turn that is no shard's");
    }
    for (uint32_t at = 0; !status && at < rings; at++)
        status = parse_ring(in, snapshot, link, at);
    return status;
}

int rk_image_parse(rk_snapshot *snapshot)
{
    struct rk_reader in = { .at = snapshot->body, .left = snapshot->body_size };
    snapshot->monotonic_ns = (int64_t)rk_get(&in, 8);
    snapshot->real_ns = (int64_t)rk_get(&in, 8);
    uint32_t actors = rk_get32(&in);
    int status =
        check(&in, snapshot->monotonic_ns >= 0 && snapshot->real_ns >= 0 && actors <= RK_MAX_ACTORS,
              "a negative time, or too many actors");
    if (!status)
        snapshot->actors =
            make_array(&in, actors, sizeof *snapshot->actors, LEAST_SHARD_BYTES, &status);
    while (!status && snapshot->actor_count < actors)
        status = parse_actor(&in, &snapshot->actors[snapshot->actor_count++]);

    uint32_t links = rk_get32(&in);
    if (!status)
        snapshot->links =
            make_array(&in, links, sizeof *snapshot->links, LEAST_LINK_BYTES, &status);
    while (!status && snapshot->link_count < links)
        status = parse_link(&in, snapshot, &snapshot->links[snapshot->link_count++]);
    return status ? status : check(&in, !in.left, "more than its counts say");
}

void rk_snapshot_free(rk_snapshot *snapshot)
{
    if (!snapshot)
        return;
    for (uint32_t at = 0; at < snapshot->actor_count; at++)
        free(snapshot->actors[at].shards);
    for (uint32_t at = 0; at < snapshot->link_count; at++)
        free(snapshot->links[at].rings);
    for (size_t at = 0; at < snapshot->sink_count; at++)
        (void)close(snapshot->sink_fds[at]); /* it was only synced */
    free(snapshot->sink_fds);
    free(snapshot->actors);
    free(snapshot->links);
    free(snapshot->storage);
    free(snapshot);
}
