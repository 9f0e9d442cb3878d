#include "persist/snapshot/backlogs.h"

#include "graph/backlog.h"
#include "graph/shard_memory.h"

static_assert((int)RK_SAVED_PORTS == (int)RK_MAX_PORTS, "a shard saves a backlog for each port");

bool rk_backlogs_are_empty(const rk_actor *actor)
{
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        for (uint32_t port = 0; port < RK_MAX_PORTS; port++)
            if (actor->shards[at].view.backlogs[port].made)
                return false;
    return true;
}

void rk_backlogs_save(const struct rk_shard *shard, struct rk_writer *out)
{
    for (uint32_t port = 0; port < RK_MAX_PORTS; port++) {
        const struct rk_backlog backlog = rk_shard_backlog(shard, port);
        rk_put(out, shard->view.out_sizes[port], 4);
        rk_put(out, backlog.made, 8);
        rk_put(out, rk_backlog_kept(&backlog), 4);
        for (uint32_t at = 0; at < rk_backlog_kept(&backlog); at++) {
            const struct rk_dead_record *entry = rk_backlog_entry(&backlog, at);
            rk_image_put_record(
                out, &(struct rk_saved_record){ .kind = RK_SAVED_MESSAGE,
                                                .flags = (entry->tag ? RK_SAVED_TAG : 0) |
                                                         (entry->time ? RK_SAVED_TIME : 0),
                                                .length = entry->length,
                                                .key = entry->key,
                                                .tag = entry->tag,
                                                .time = entry->time,
                                                .payload = entry + 1 });
        }
    }
}

int rk_backlogs_prepare(rk_actor *actor, const struct rk_saved_actor *saved)
{
    for (uint32_t at = 0; at < saved->shard_count; at++)
        for (uint32_t port = 0; port < RK_MAX_PORTS; port++) {
            const struct rk_saved_backlog *backlog = &saved->shards[at].backlogs[port];
            if (backlog->kept && backlog->stride != actor->type->out[port].size)
                return rk_fail(
                    -EPROTOTYPE,
                    "output port %u of actor '%s' carries %llu bytes here and %u in the snapshot",
                    port, actor->name, (unsigned long long)actor->type->out[port].size,
                    backlog->stride);
        }
    return saved->flags & RK_SAVED_BACKLOGS ? rk_backlogs_provide(actor) : 0;
}

void rk_backlogs_restore(rk_actor *actor, struct rk_shard *shard,
                         const struct rk_saved_shard *saved)
{
    struct rk_shard_view *view = &shard->view;
    for (uint32_t port = 0; port < RK_MAX_PORTS; port++) {
        const struct rk_saved_backlog *from = &saved->backlogs[port];
        const struct rk_backlog on_host = rk_shard_backlog(shard, port);
        const uint32_t kept = RK_MIN(from->kept, on_host.capacity);
        struct rk_reader in = from->records;
        for (uint32_t at = 0; at < kept; at++) {
            const struct rk_saved_record record = rk_image_get_record(&in);
            struct rk_dead_record *entry = rk_backlog_entry(&on_host, at);
            rk_backlog_describe(entry, (rk_envelope){ record.key, record.length, port },
                                RK_HAS(RK_EXTRA_TAG) | RK_HAS(RK_EXTRA_TIME), record.tag,
                                (uint64_t)record.time);
            rk_copy_message(entry + 1, record.payload, record.length);
        }
        if (view->unread_ports >> port & 1)
            rk_backlog_set_counts(&view->backlogs[port], kept, from->made);
        else /* a reader has come and gone since the spawn */
            rk_backlog_count_missed(actor, from->made);
    }
}
