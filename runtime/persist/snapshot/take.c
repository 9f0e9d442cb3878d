/* Writing a snapshot's body from a runtime. */
#include <stdlib.h>

#include "base/clock.h"
#include "graph/change.h"
#include "io/streams.h"
#include "persist/snapshot/backlogs.h"
#include "persist/snapshot/files.h"
#include "persist/snapshot/shards.h"

struct taking {
    struct rk_writer out;
    uint32_t link_count;
    struct rk_tables tables;
    struct rk_cut cut;
};

static void put_text(struct rk_writer *out, const char *text)
{
    size_t length = RK_MIN(strlen(text), RK_TEXT_SIZE - 1);
    rk_put(out, length, 4);
    rk_put_bytes(out, text, length);
}

static void patch(struct rk_writer *out, size_t offset, uint64_t value, size_t width)
{
    if (!out->out_of_memory)
        rk_encode(out->bytes + offset, value, width);
}

static uint64_t dropped_outside(const rk_actor *actor)
{
    uint64_t dropped = actor->past_dropped, offered = actor->past_offered, handled = 0;
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed) {
        dropped += rk_load_relaxed(&link->dropped); /* only counted */
        offered += rk_link_offered(link);
    }
    for (uint32_t at = 0; at < actor->spreader.shards; at++) {
        const struct rk_meter *meter = &actor->shards[at].view.meter;
        handled += meter->processed + meter->dropped + meter->failed;
    }
    return actor->stopped ? offered - RK_MIN(handled, offered) : dropped;
}

static bool has_clocks(const rk_actor *actor)
{
    for (uint32_t at = 0; actor && at < actor->spreader.shards; at++) {
        const struct rk_shard_view *view = &actor->shards[at].view;
        if (view->table.has_timers || view->clock.is_used || view->clock.holder ||
            (view->sweep & RK_SWEEP_WATERMARK))
            return true;
    }
    return false;
}

static int save_actor(const rk_actor *actor, struct rk_tables *tables, struct rk_writer *out)
{
    const struct rk_type *type = actor->type;
    if (*actor->cause)
        return rk_fail(-EIO, "no snapshot can be taken, as actor '%s' has failed: %s", actor->name,
                       actor->cause);
    bool has_backlogs = !rk_backlogs_are_empty(actor);
    put_text(out, actor->name);
    put_text(out, type->name);
    rk_put(out,
           (type->stateless ? 0 : RK_SAVED_STATEFUL) |
               (actor->tick_ns != RK_FOREVER ? RK_SAVED_TIMED : 0) |
               (actor->ending ? RK_SAVED_ENDING : 0) | (actor->stopped ? RK_SAVED_STOPPED : 0) |
               (has_backlogs ? RK_SAVED_BACKLOGS : 0) | (has_clocks(actor) ? RK_SAVED_CLOCKS : 0) |
               (actor->awaits_readers ? RK_SAVED_AWAITS_READERS : 0) |
               (actor->is_held_open ? RK_SAVED_HELD_OPEN : 0) |
               (actor->is_held_open && actor->feeds_ever ? RK_SAVED_HAD_OWN_FEEDS : 0),
           4);
    rk_put(out, type->traits.state_version, 4);
    rk_put(out, type->state.size, 4);
    rk_put(out, type->params.size, 4);
    rk_put(out, rk_spread_of(actor), 4);
    rk_put(out, rk_run_length_of(actor), 4);
    rk_put(out, actor->spreader.shards, 4);
    rk_put(out, dropped_outside(actor), 8);
    int status = 0;
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++) {
        status = rk_shard_save(actor, &actor->shards[at], has_clocks(actor), tables, out);
        if (has_backlogs)
            rk_backlogs_save(&actor->shards[at], out);
    }
    return status;
}

/* Returns where `messages` stands. */
static size_t put_link_head(struct taking *taking, const struct rk_link_spec *spec, uint64_t stride,
                            const char *name, bool closed, uint64_t messages, uint64_t controls,
                            struct rk_file_position file)
{
    struct rk_writer *out = &taking->out;
    taking->link_count++;
    rk_put(out, spec->from ? spec->from->id : RK_SAVED_NONE, 4);
    rk_put(out, spec->from_port, 4);
    rk_put(out, spec->to ? spec->to->id : RK_SAVED_NONE, 4);
    rk_put(out, spec->to_port, 4);
    put_text(out, name);
    rk_put(out, stride, 4);
    rk_put(out, spec->origin, 4);
    rk_put(out, closed, 4);
    size_t messages_at = out->size;
    rk_put(out, messages, 8);
    rk_put(out, controls, 8);
    rk_put(out, file.flags, 4);
    rk_put(out, file.checksum, 4);
    rk_put(out, file.offset, 8);
    if (file.flags & RK_FILE_HAS_HEAD) {
        rk_put(out, file.head_size, 4);
        rk_put(out, file.head_checksum, 4);
    }
    if (file.flags & RK_FILE_HAS_NEWEST)
        rk_put(out, (uint64_t)file.newest, 8);
    return messages_at;
}

static void put_ring_head(struct rk_writer *out, const rk_actor *to,
                          const struct rk_ring_span *span)
{
    rk_put(out, span->ordinal, 8);
    rk_put(out, span->end - span->first, 4);
    rk_put(out, span->first_is_taken, 1);
    if (!has_clocks(to))
        return;
    rk_put(out, (uint64_t)span->watermark, 8);
    rk_put(out, span->holds_clock, 1);
    rk_put(out, span->has_told_time, 1);
}

static int save_ring(struct taking *taking, struct rk_link *link, uint32_t index,
                     uint64_t *messages)
{
    const struct rk_ring_span *span = &taking->cut.spans[index];
    struct rk_window window;
    put_ring_head(&taking->out, link->spec.to, span);
    if (span->first == span->end)
        return 0;
    int status = rk_access_open(link, index, &window);
    for (uint64_t position = span->first; !status && position != span->end; position++) {
        struct rk_saved_record record = position == span->first && span->first_is_taken
                                            ? rk_access_read_taken(&window)
                                            : rk_access_read(&window, position);
        *messages += record.kind == RK_SAVED_MESSAGE;
        rk_image_put_record(&taking->out, &record);
    }
    rk_access_close(&window);
    return status;
}

/* No client is there after a restore, so each is saved as a nameless sender that has closed. */
static int save_client_ring(struct taking *taking, struct rk_link *link, uint32_t index)
{
    struct rk_ring_span span = taking->cut.spans[index];
    const bool has_end = span.first != span.end;
    struct rk_window window;
    span.end += has_end;
    put_ring_head(&taking->out, link->spec.to, &span);
    int status = rk_access_open(link, index, &window);
    for (uint64_t position = span.first; !status && position != span.end; position++) {
        struct rk_saved_record record = { RK_SAVED_END };
        if (position == span.first && span.first_is_taken)
            record = rk_access_read_taken(&window);
        else if (position + 1 != span.end)
            status = rk_access_read_untrusted(&window, position, &record);
        rk_image_put_record(&taking->out, &record);
    }
    rk_access_close(&window);
    return status;
}

static int save_link(struct taking *taking, struct rk_link *link)
{
    const struct rk_link_spec *spec = &link->spec;
    struct rk_cut *cut = &taking->cut;
    struct rk_file_position file;
    int status = rk_files_read_cut(link, cut, &file);
    if (status)
        return status;
    const bool is_named = link->identity && !link->client;
    bool closed = !spec->from && (!link->handle || link->has_end);
    size_t messages_at =
        put_link_head(taking, spec, rk_access_stride(link), is_named ? link->identity->name : "",
                      closed, is_named ? cut->messages : 0, cut->controls, file);
    for (uint32_t at = 0; at < link->consumers; at++)
        rk_put(&taking->out, cut->turns[at], 4);
    uint64_t queued = 0;
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++)
        status = link->client ? save_client_ring(taking, link, at)
                              : save_ring(taking, link, at, &queued);
    if (!spec->to)
        patch(&taking->out, messages_at, cut->messages - queued, 8);
    return status;
}

static void save_past_senders(struct taking *taking, rk_actor *actor)
{
    for (const struct rk_identity *past = actor->past_senders; past; past = past->next) {
        put_link_head(taking, &(struct rk_link_spec){ .to = actor, .to_port = past->port },
                      actor->type->in[past->port].size, past->name, true, past->messages,
                      past->controls, past->file);
        for (uint32_t at = 0; at < actor->spreader.shards; at++)
            rk_put(&taking->out, RK_SAVED_NONE, 4);
        for (uint32_t at = 0; at < actor->spreader.shards; at++)
            put_ring_head(&taking->out, actor, &(struct rk_ring_span){ 0 });
    }
}

/* A spare has nothing but perhaps an end. A stop's own feed is left out, as a restore stops the
 * actor anew. */
static bool is_saved_sender(const struct rk_link *link)
{
    if (link->spec.from || link->spec.is_timer || (link->is_spare && !link->has_end))
        return false;
    return (link->identity && !link->client) || !link->spec.to->stopped;
}

/* Receivers come before senders: of an output that the program feeds back, the snapshot then lacks
 * at most the one that the program has received and not yet sent. A receiver in another process is
 * left out, as nobody would read its outputs after a restore. */
static int save_links(struct taking *taking, const rk_runtime *runtime)
{
    int status = 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (struct rk_link *link = runtime->actors[id]->readers; !status && link;
             link = link->next_reader)
            status =
                link->attached && (link->spec.to || link->handle) ? save_link(taking, link) : 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        rk_actor *actor = runtime->actors[id];
        for (struct rk_link *link = actor->feeds; !status && link; link = link->next_feed)
            if (is_saved_sender(link))
                status = save_link(taking, link);
        save_past_senders(taking, actor);
    }
    return status;
}

/* A failed sink's outputs are gone, and a failed source's stream would pass for complete. */
static int check_streams(rk_runtime *runtime)
{
    char sentence[RK_TEXT_SIZE];
    if (!rk_streams_find_failure(runtime, sentence, sizeof sentence))
        return 0;
    return rk_fail(-EIO,
                   "no snapshot can be taken while a source or a sink that has failed is open: %s",
                   sentence);
}

static int save_runtime(struct taking *taking, rk_runtime *runtime)
{
    struct rk_writer *out = &taking->out;
    int status = check_streams(runtime);
    rk_put(out, (uint64_t)rk_now_ns(), 8);
    rk_put(out, (uint64_t)rk_real_ns(), 8);
    rk_put(out, runtime->actor_count, 4);
    for (uint32_t id = 0; !status && id < runtime->actor_count; id++)
        status = save_actor(runtime->actors[id], &taking->tables, out);
    size_t link_count_at = out->size;
    rk_put(out, 0, 4);
    if (!status)
        status = save_links(taking, runtime);
    patch(out, link_count_at, taking->link_count, 4);
    return status;
}

static int take(rk_runtime *runtime, struct taking *taking, rk_snapshot *snapshot)
{
    int status = rk_change_everything(runtime);
    if (status)
        return status;
    const struct rk_patience interrupts = runtime->change.patience;
    taking->tables = rk_tables_begin(runtime);
    status = save_runtime(taking, runtime);
    if (!status)
        status = rk_files_keep_sinks(runtime, snapshot);
    if (!status && !taking->out.out_of_memory)
        status = rk_tables_freeze(&taking->tables, &taking->out);
    runtime->has_snapshot |= !status && !taking->out.out_of_memory;
    rk_change_end(runtime);
    if (!status)
        status = rk_tables_put_in(&taking->tables, &taking->out, runtime->setup.opts.deadline_ns,
                                  interrupts);
    rk_tables_end(&taking->tables);
    if (!status && taking->out.out_of_memory)
        status = rk_fail(-ENOMEM, "out of memory for a snapshot of more than %zu bytes",
                         taking->out.size);
    snapshot->body = snapshot->storage = taking->out.bytes;
    snapshot->body_size = taking->out.size;
    snapshot->version = RK_SNAPSHOT_VERSION;
    if (status)
        return status;
    /* So a snapshot that would not load never replaces one that does. */
    status = rk_image_parse(snapshot);
    return status ? rk_fail(status, "cannot take a snapshot: %s", rk_last_error()) : 0;
}

int rk_snapshot_take(rk_runtime *runtime, rk_snapshot **taken)
{
    if (!taken)
        return rk_fail(-EINVAL, "rk_snapshot_take() was given NULL");
    struct taking *taking = calloc(1, sizeof *taking);
    rk_snapshot *snapshot = calloc(1, sizeof *snapshot);
    int status = taking && snapshot ? take(runtime, taking, snapshot)
                                    : rk_fail(-ENOMEM, "out of memory for a snapshot");
    free(taking);
    *taken = status ? NULL : snapshot;
    if (status)
        rk_snapshot_free(snapshot);
    return status;
}
