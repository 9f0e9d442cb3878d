#include "graph/client.h"
#include "base/pages.h"
#include "base/shared_pages.h"
#include "graph/link.h"
#include <stdio.h>
#include <stdlib.h>

static struct rk_memory part_of(const struct rk_client *client, size_t offset, size_t bytes)
{
    return (struct rk_memory){ .host = (char *)client->memory.host + offset,
                               .native = (char *)client->memory.native + offset,
                               .bytes = bytes };
}

static struct rk_memory ring_part(const struct rk_client *client, uint32_t at)
{
    return part_of(client, rk_client_ring_offset(&client->layout, at),
                   rk_ring_bytes(client->layout.shape));
}

struct rk_memory rk_client_successor(const struct rk_client *client, uint32_t ring)
{
    return ring_part(client, client->layout.spreader.shards + ring);
}

void rk_client_prepare_notifiers(const struct rk_client *client, const struct rk_ring *ring)
{
    for (int event = 0; client->lacks_barrier && event < RK_RING_EVENTS; event++)
        rk_notifier_do_without_barriers(rk_ring_notifier(&ring->host, event));
}

int rk_client_expose(struct rk_link *link, struct rk_engine *engine)
{
    struct rk_client *client = link->client;
    int status = rk_memory_expose(&client->memory, engine);
    if (client->layout.mailbox_bytes)
        link->mailbox = part_of(client, rk_client_mailbox_offset(), client->layout.mailbox_bytes);
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
        if (!link->rings[at].replaced.bytes)
            link->rings[at].shared = ring_part(client, at);
    return status;
}

/* Without checkpoints only the sending process could bring its params back from a lost device. */
static bool may_send_params(const rk_actor *actor)
{
    return actor->runtime->setup.opts.recovery != RK_RECOVERY_FRESH ||
           !rk_engine_is_device(rk_engines_default(&actor->runtime->engines));
}

int rk_client_make(struct rk_link *link, struct rk_ring_shape shape)
{
    const rk_actor *to = link->spec.to, *actor = rk_link_actor(&link->spec);
    const uint32_t rings = rk_link_ring_count(link);
    struct rk_client *client = rk_alloc_lines(sizeof *client + rings * sizeof *client->positions);
    if (!client)
        return -ENOMEM;
    client->link = link;
    client->layout =
        (struct rk_client_layout){ shape, actor->spreader,
                                   to && may_send_params(to) ? rk_mailbox_bytes(to->type) : 0 };
    int status = rk_shared_pages_make(rk_client_bytes(&client->layout), &client->memory_fd,
                                      &client->memory.host);
    if (status) {
        free(client);
        return status;
    }
    client->memory.native = client->memory.host;
    client->memory.bytes = rk_client_ring_offset(&client->layout, rings);
    for (uint32_t at = 0; at < rings; at++) {
        const struct rk_memory ring = ring_part(client, at);
        rk_shared_pages_touch(ring.host, ring.bytes);
        client->positions[at] = RK_FIRST_POSITION;
    }
    link->client = client;
    RK_EACH_SHARD(shard, actor)
        status = status ? status : rk_client_expose(link, rk_shard_engine(shard));
    return status;
}

void rk_client_free(struct rk_client *client)
{
    if (!client)
        return;
    if (client->memory_fd >= 0)
        (void)close(client->memory_fd); /* nothing was written through it */
    const size_t kept = rk_memory_unpin(&client->memory) ? 0 : client->memory.bytes;
    if (kept < rk_client_bytes(&client->layout))
        rk_pages_unmap((char *)client->memory.host + kept, rk_client_bytes(&client->layout) - kept);
    free(client);
}

/* Relaxed: the client has hung up, or else it is damaged. */
bool rk_client_is_miscounted(const struct rk_client *client)
{
    const struct rk_link *link = client->link;
    bool is_miscounted = client->is_damaged;
    for (uint32_t at = 0; link->spec.to && at < link->consumers; at++) {
        const struct rk_ring *ring = &link->rings[at];
        is_miscounted |= rk_ring_is_damaged(ring) ||
                         rk_records_between(client->positions[at], rk_ring_consumed(ring)) ||
                         rk_load_relaxed(&rk_ring_head_of(&ring->host)->controls_seal) !=
                             rk_client_controls_seal(rk_load_relaxed(ring->host.controls));
    }
    return is_miscounted;
}

static void post_error(struct rk_client *client, int status, const char *sentence)
{
    struct rk_notice *notice = rk_client_notice(client);
    if (client->is_told)
        return;
    client->is_told = true;
    snprintf(notice->sentence, sizeof notice->sentence, "%s", sentence);
    rk_store_release(&notice->status, status); /* pairs with the acquire in read_notice() */
}

void rk_client_post_notice(struct rk_link *link)
{
    const rk_actor *actor = rk_link_actor(&link->spec);
    struct rk_notice *notice = rk_client_notice(link->client);
    const bool is_refused = link->attention & RK_LINK_REFUSED;
    const rk_actor *failed = is_refused && *actor->cause ? actor
                             : is_refused                ? NULL
                                                         : actor->cut_off;
    char sentence[sizeof notice->sentence];
    if (failed)
        snprintf(sentence, sizeof sentence, "actor '%s' has failed: %s", failed->name,
                 failed->cause);
    else if (is_refused)
        snprintf(sentence, sizeof sentence, "actor '%s' was stopped", actor->name);
    if (failed && link->client->is_open) /* the status releases it */
        rk_store_relaxed(&notice->ends_by_itself, !link->spec.to && actor->ends_by_itself);
    if (failed || is_refused)
        post_error(link->client, failed ? -EIO : -EPIPE, sentence);
    rk_store_release(&notice->attention, link->attention); /* pairs with rk_sender_check() */
}

void rk_client_refuse(struct rk_link *link, int status, const char *sentence)
{
    /* The status releases it, or else the socket's end follows. */
    rk_store_relaxed(&rk_client_notice(link->client)->ends_by_itself, false);
    post_error(link->client, status, sentence);
    rk_link_alert(link);
    rk_waiter_wake(&link->waiter);
}
