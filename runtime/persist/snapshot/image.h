/* A snapshot's body, taken apart. docs/architecture.md gives the format, whose numbers are these
 * and never the engine's. */
#ifndef RK_PERSIST_SNAPSHOT_IMAGE_H
#define RK_PERSIST_SNAPSHOT_IMAGE_H

#include <rk/snapshot.h>
#include <string.h>

#include "base/bytes.h"
#include "base/file_position.h"

/* The one that is written. Every earlier one is read too. */
enum { RK_SNAPSHOT_VERSION = 2 };

/* In place of an actor, the program's end of a link; in place of a turn, a stream without turns. */
#define RK_SAVED_NONE UINT32_MAX

enum {
    RK_SAVED_STATEFUL = 1,
    RK_SAVED_TIMED = 2,
    RK_SAVED_ENDING = 4,
    RK_SAVED_STOPPED = 8,
    RK_SAVED_BACKLOGS = 16,
    RK_SAVED_HELD_OPEN = 32,
    RK_SAVED_HAD_OWN_FEEDS = 64, /* only with the last */
    RK_SAVED_AWAITS_READERS = 128,
    RK_SAVED_CLOCKS = 256 /* its shards have their clocks, and its inputs their watermarks */
};

enum rk_saved_phase {
    RK_SAVED_RUNNING,
    RK_SAVED_TICKING,
    RK_SAVED_EVICTING,
    RK_SAVED_FINISHING,
    RK_SAVED_ENDED
};

/* What is left to do of a tick or of the end, in this order; and whether that tick expires keys. */
enum {
    RK_SAVED_DUE_TIMERS = 1,
    RK_SAVED_DUE_TICK = 2,
    RK_SAVED_DUE_WATERMARK = 4,
    RK_SAVED_DUE_LAST_TIMERS = 8,
    RK_SAVED_DUE_END = 16,
    RK_SAVED_DUE_EXPIRY = 32
};

/* The last is a live row of a table that evicts. */
enum rk_saved_row_kind { RK_SAVED_FREE, RK_SAVED_LIVE, RK_SAVED_FORGOTTEN, RK_SAVED_STAMPED };
enum { RK_SAVED_HAS_TIMER = 4 }; /* added to a live row's kind in the file */

enum rk_saved_kind {
    RK_SAVED_MESSAGE,
    RK_SAVED_NOTICE,
    RK_SAVED_REFUSAL,
    RK_SAVED_END,
    RK_SAVED_TICK,
    RK_SAVED_PARAMS,
    RK_SAVED_IDLE,
    RK_SAVED_KINDS
};

enum {
    RK_SAVED_TAG = 1,
    RK_SAVED_TIME = 2,
    RK_SAVED_DEADLINE = 4,
    RK_SAVED_ANSWER = 8,
    RK_SAVED_TURN = 16
};

enum { RK_SAVED_ORIGINS = 1 << 14, RK_SAVED_PORTS = 4 };

struct rk_saved_row {
    uint32_t kind;
    uint64_t key;
    int64_t time;
    const void *state; /* NULL unless it is live */
    uint64_t stamp;
    int64_t timer;
};

struct rk_saved_record {
    uint32_t kind, flags, origin;
    uint32_t length; /* of `payload`; or a notice's errno, or the number of the refusing actor */
    uint64_t key, tag;
    int64_t time, deadline;
    const void *payload; /* a message's, or new params */
};

struct rk_saved_backlog {
    uint64_t made;
    uint32_t stride, kept;
    struct rk_reader records;
};

struct rk_saved_shard {
    uint64_t processed, dropped, failed, total_ns, min_ns, max_ns;
    int64_t tick_time;
    uint32_t phase, sweep_row, sweep_end, evictions;
    int64_t clock, newest_watermark;
    uint64_t late;
    uint32_t due; /* RK_SAVED_DUE_TIMERS and so on */
    const void *params;
    uint32_t capacity, used, freed, listed;
    uint32_t keys;         /* live rows */
    const uint8_t *stacks; /* `freed` row numbers and then `listed`, each bottom first */
    struct rk_reader rows;
    struct rk_saved_backlog backlogs[RK_SAVED_PORTS];
};

struct rk_saved_actor {
    char name[RK_NAME_SIZE], type[RK_TEXT_SIZE];
    uint32_t flags, state_version, state_size, params_size;
    uint32_t spread, run_length, shard_count;
    uint64_t dropped_outside; /* by senders, or by a stop */
    struct rk_saved_shard *shards;
};

struct rk_saved_ring {
    uint64_t ordinal;
    uint32_t count;
    bool first_is_taken; /* it began the sweep that its consumer is in */
    bool has_end, has_params;
    int64_t watermark; /* these three as its consumer had them */
    bool holds_clock, has_told_time;
    struct rk_reader records;
};

struct rk_saved_link {
    uint32_t from, to, from_port, to_port;
    char name[RK_NAME_SIZE];
    uint32_t stride, origin;
    bool closed;
    uint64_t messages, controls;
    struct rk_file_position file; /* since version 2 */
    uint32_t producers, consumers;
    const uint8_t *turns;        /* for each consumer, the producer that it reads next */
    struct rk_saved_ring *rings; /* by producer, then consumer */
};

struct rk_snapshot {
    uint8_t *storage; /* which everything here points into */
    const uint8_t *body, *note;
    size_t body_size, note_size;
    uint32_t version;
    int *sink_fds; /* of files that must reach the disk before it does; none once it is loaded */
    size_t sink_count;
    int64_t monotonic_ns, real_ns;
    uint32_t actor_count, link_count;
    struct rk_saved_actor *actors;
    struct rk_saved_link *links;
};

/* Fills in the rest from `body`, and refuses with -EBADMSG whatever a runtime could not be in, but
 * for a key in two rows. rk_snapshot_free() accepts what it leaves after a failure. */
int rk_image_parse(rk_snapshot *snapshot);

void rk_image_put_row(struct rk_writer *out, const struct rk_saved_row *row, uint32_t state_size);
struct rk_saved_row rk_image_get_row(struct rk_reader *in, uint32_t state_size);
void rk_image_put_record(struct rk_writer *out, const struct rk_saved_record *record);
struct rk_saved_record rk_image_get_record(struct rk_reader *in);

/* For a record that has been written already. */
void rk_image_add_flags(uint8_t *record, uint32_t flags);

/* Of several with one name, the one that was not stopped, or else the last; or RK_SAVED_NONE. */
static inline uint32_t rk_image_find_actor(const rk_snapshot *snapshot, const char *name)
{
    uint32_t found = RK_SAVED_NONE;
    for (uint32_t at = 0; at < snapshot->actor_count; at++)
        if (!strcmp(snapshot->actors[at].name, name) &&
            (found == RK_SAVED_NONE || (snapshot->actors[found].flags & RK_SAVED_STOPPED)))
            found = at;
    return found;
}

static inline bool rk_image_has_clocks(const rk_snapshot *snapshot, uint32_t actor)
{
    return actor != RK_SAVED_NONE && (snapshot->actors[actor].flags & RK_SAVED_CLOCKS);
}

static inline uint32_t rk_image_number(const uint8_t *numbers, size_t index)
{
    return (uint32_t)rk_decode(numbers + 4 * index, 4);
}

/* Whether nothing more will enter the rings of this producer. */
static inline bool rk_image_has_ended(const rk_snapshot *snapshot, const struct rk_saved_link *link,
                                      uint32_t producer)
{
    return link->from == RK_SAVED_NONE
               ? link->closed
               : snapshot->actors[link->from].shards[producer].phase == RK_SAVED_ENDED;
}

static inline uint32_t rk_image_count_shards(const struct rk_saved_actor *actor,
                                             enum rk_saved_phase phase)
{
    uint32_t count = 0;
    for (uint32_t at = 0; at < actor->shard_count; at++)
        count += actor->shards[at].phase == phase;
    return count;
}

/* Whether some of its shards have come to the end of the stream, and not all are done with it. */
static inline bool rk_image_is_finishing(const struct rk_saved_actor *actor)
{
    const uint32_t ended = rk_image_count_shards(actor, RK_SAVED_ENDED);
    return rk_image_count_shards(actor, RK_SAVED_FINISHING) ||
           (ended && ended < actor->shard_count);
}

/* The capacity that its fullest ring needs. The end of a stream has a slot of its own. */
static inline uint32_t rk_image_depth(const struct rk_saved_link *link)
{
    uint32_t depth = 0;
    for (uint32_t at = 0; at < link->producers * link->consumers; at++) {
        uint32_t count = link->rings[at].count - link->rings[at].has_end;
        depth = count > depth ? count : depth;
    }
    return depth;
}

static inline bool rk_image_is_empty(const struct rk_saved_link *link)
{
    for (uint32_t at = 0; at < link->producers * link->consumers; at++)
        if (link->rings[at].count)
            return false;
    return true;
}

#endif
