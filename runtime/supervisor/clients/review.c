/* What the supervisor does about clients that have closed, died or done damage. */
#include "base/clock.h"
#include "graph/change.h"
#include "graph/connect.h"
#include "graph/reclaim.h"
#include "recovery/recovery.h"
#include "supervisor/clients/clients.h"
#include <stdio.h>

#define REVIEW_PERIOD_NS (100 * RK_MS)
#define NEWS_PERIOD_NS (5 * RK_MS)    /* news brings a review forward, but to no sooner than this */
#define CLOSING_PATIENCE_NS RK_SECOND /* for a receiver that holds its actor back */

static void announce(const struct rk_link *link, const char *what, const char *why)
{
    const rk_actor *actor = rk_link_actor(&link->spec);
    rk_graph_event(actor->runtime, RK_EVENT_CLIENT, actor,
                   "%s '%s' of actor '%s', in process %d, %s: %s",
                   link->spec.to ? "sender" : "receiver", link->identity->name, actor->name,
                   (int)link->client->pid, what, why);
}

static void mark_closed(struct rk_clients *clients, struct rk_client *client)
{
    client->is_open = false;
    if (client->link->spec.to)
        clients->senders[client->link->spec.origin] = NULL;
    clients->runtime->revision++;
}

/* A sender may have died between a record's stamp and the index. Such a record is whole. */
static void find_ends(struct rk_link *link)
{
    for (uint32_t at = 0; at < link->consumers; at++)
        if (!rk_ring_is_damaged(&link->rings[at]))
            link->client->positions[at] =
                rk_ring_find_end(&link->rings[at].host, rk_ring_consumed(&link->rings[at]));
}

/* A receiver that may still be reading must not meet a ring that is written over. So unless it
 * `has_gone`, its rings are taken from the shards at once. */
static void shut_out(struct rk_clients *clients, struct rk_client *client, bool has_gone)
{
    struct rk_link *link = client->link;
    rk_clients_hang_up(clients, client);
    mark_closed(clients, client);
    if (link->spec.to)
        find_ends(link);
    else if (has_gone)
        rk_link_abandon(link);
    else
        rk_actor_hasten_tidying(link->spec.from);
}

void rk_client_dismiss(struct rk_clients *clients, struct rk_client *client)
{
    shut_out(clients, client, true);
}

static void cut_off(struct rk_clients *clients, struct rk_client *client, int status,
                    const char *why)
{
    char sentence[RK_TEXT_SIZE];
    snprintf(sentence, sizeof sentence, "the runtime '%s' has cut this handle off: %s",
             clients->runtime->about.name, why);
    rk_client_refuse(client->link, status, sentence);
    announce(client->link, "was cut off", why);
    shut_out(clients, client, false);
}

/* A damaged sender may have made requests whose replies its process does not expect, and will not
 * read. And a sender whose receiver is cut off would wait for replies in vain. */
static void cut_off_for_damage(struct rk_clients *clients, struct rk_client *client,
                               const char *damage)
{
    const uint16_t origin = client->link->spec.origin;
    client->is_damaged = true;
    cut_off(clients, client, -EPROTO, damage);
    for (struct rk_client *other = clients->first; origin && other; other = other->next)
        if (other->is_open && other->link->spec.origin == origin)
            cut_off(clients, other, -EPROTO, "it shares its replies with one that was damaged");
}

static void note_death(const struct rk_link *link)
{
    char outputs[80];
    uint64_t unread = 0;
    for (uint32_t at = 0; !link->spec.to && at < link->producers; at++)
        unread += rk_records_between(link->client->positions[at], rk_ring_index(&link->rings[at]));
    snprintf(outputs, sizeof outputs, "it leaves %llu outputs unread", (unsigned long long)unread);
    announce(link, "has gone without being closed",
             link->spec.to ? "its whole messages stand" : outputs);
}

static bool holds_actor_back(const struct rk_link *link)
{
    for (uint32_t at = 0; at < link->producers; at++)
        if (rk_room(&link->rings[at].host, rk_ring_index(&link->rings[at]),
                    link->client->positions[at]) < link->spec.from->type->traits.max_outputs)
            return true;
    return false;
}

static void review_open(struct rk_clients *clients, struct rk_client *client, int64_t now)
{
    struct rk_link *link = client->link;
    const uint32_t news = rk_load_relaxed(&client->news); /* or the next review gets it */
    const char *damage = rk_client_inspect(link, now);
    if (damage) {
        cut_off_for_damage(clients, client, damage);
    } else if (news) {
        if (!(news & RK_CLIENT_CLOSED))
            note_death(link);
        shut_out(clients, client, true);
    } else if (clients->runtime->is_closing && now - client->moved_at > CLOSING_PATIENCE_NS &&
               holds_actor_back(link)) {
        cut_off(clients, client, -ECONNABORTED,
                "it read nothing for 1 s while the runtime was closing");
    } else if (client->moved_at == now || (link->spec.to && !rk_link_is_read_out(link))) {
        rk_link_wake_shards(link); /* it may have written over a notifier */
    }
}

/* Whether the shards have taken all that they will of a sender that sends no more. Unless its
 * process is only being told that the runtime closes, the index is ours now. */
static bool is_finished(struct rk_client *client)
{
    struct rk_link *link = client->link;
    bool all_are = true;
    for (uint32_t at = 0; link->attached && at < link->consumers; at++) {
        const struct rk_ring *ring = &link->rings[at];
        const uint64_t consumed = rk_ring_consumed(ring);
        const bool is_read_out = (int64_t)(client->positions[at] - consumed) <= 0;
        const bool is_damaged = rk_ring_is_damaged(ring) ||
                                (!is_read_out && !rk_ring_has_stamp(&ring->host, consumed) &&
                                 consumed == rk_ring_consumed(ring));
        if (is_damaged && !client->is_damaged)
            announce(link, "has left a damaged ring", "the messages behind the damage are lost");
        client->is_damaged |= is_damaged;
        all_are &= is_read_out || is_damaged;
        if (link->waiter.fd < 0) /* pairs with rk_poll(), after the acquires of the stamps */
            rk_store_release(ring->host.doorbell, client->positions[at]);
    }
    if (!all_are)
        rk_link_wake_shards(link);

    return all_are;
}

/* A client sends no end, so its ring holds a clock until it is taken away. */
static bool may_hold_clock(const struct rk_link *link)
{
    bool may = link->brings_watermarks;
    for (uint32_t at = 0; link->spec.to && at < link->consumers; at++) /* only counted */
        may |= rk_load_relaxed(link->rings[at].host.controls) != 0;
    return may;
}

static void finish(struct rk_clients *clients, struct rk_client *client)
{
    rk_actor *actor = rk_link_actor(&client->link->spec);
    rk_clients_remove(clients, client);
    actor->client_senders -= client->link->spec.to != NULL;
    if (rk_client_is_miscounted(client) || may_hold_clock(client->link))
        rk_actor_hasten_tidying(actor);
    else
        rk_actor_plan_tidying(actor);
}

static void release_hold(rk_actor *actor)
{
    rk_engine_set engines = rk_engine_of(actor);
    if (rk_graph_quiesce_for_chores(actor->runtime, &engines))
        return;
    if (rk_actor_is_held_in_vain(actor))    /* a takeover may have stopped it */
        (void)rk_actor_release_hold(actor); /* the next pass tries again */
    rk_graph_resume(actor->runtime, engines);
}

/* A failover goes back in the rings of senders that had been read out, and may meet damage there.
 */
static void serve_rewound_senders(struct rk_clients *clients)
{
    const rk_runtime *runtime = clients->runtime;
    if (clients->failed_over_at == runtime->recovery->failover.resumed_ns)
        return;
    clients->failed_over_at = runtime->recovery->failover.resumed_ns;
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (struct rk_link *link = runtime->actors[id]->feeds; link; link = link->next_feed)
            if (link->attached && link->client && !link->is_spare && !link->client->is_served) {
                rk_clients_enlist(clients, link->client);
                runtime->actors[id]->client_senders++;
            }
}

void rk_clients_review(struct rk_clients *clients)
{
    const int64_t now = clients->reviewed_at = rk_now_ns();
    rk_store_relaxed(&clients->has_news, false); /* news that this misses waits a period at most */
    serve_rewound_senders(clients);
    for (struct rk_client *client = clients->first; client; client = client->next) {
        rk_store_relaxed(&rk_client_notice(client)->alive_at, now); /* a hint */
        if (client->is_open)
            review_open(clients, client, now);
    }
    for (struct rk_client *client = clients->first, *next; client; client = next) {
        next = client->next;
        if (!client->is_open && (!client->link->spec.to || is_finished(client)))
            finish(clients, client);
    }
}

int64_t rk_clients_service(rk_runtime *runtime)
{
    struct rk_clients *clients = runtime->clients;
    int64_t due = RK_FOREVER;
    if (clients) {
        const bool has_news = rk_load_relaxed(&clients->has_news); /* the wake published it */
        due = clients->reviewed_at + (has_news ? NEWS_PERIOD_NS : REVIEW_PERIOD_NS);
        if (runtime->is_closing || rk_now_ns() >= due) {
            rk_clients_review(clients);
            due = clients->reviewed_at + REVIEW_PERIOD_NS;
        }
    }
    rk_graph_tidy(runtime, rk_now_ns());
    for (uint32_t id = 0; runtime->has_held_actors && runtime->started && id < runtime->actor_count;
         id++)
        if (rk_actor_is_held_in_vain(runtime->actors[id]))
            release_hold(runtime->actors[id]);
    return due;
}

void rk_clients_refuse_sends(rk_runtime *runtime)
{
    struct rk_clients *clients = runtime->clients;
    if (clients) {
        rk_clients_hear(clients);
        rk_clients_review(clients);
    }
    for (struct rk_client *client = clients ? clients->first : NULL; client;
         client = client->next) {
        client->moved_at = clients->reviewed_at;
        if (!client->is_open || !client->link->spec.to)
            continue;
        rk_client_refuse(client->link, -ESHUTDOWN, "the runtime is closing, or has closed");

        (void)rk_client_inspect(client->link,
                                client->moved_at); /* its shards will find any damage */
        mark_closed(clients, client);
    }
}

bool rk_clients_begin_closing(rk_runtime *runtime)
{
    rk_clients_refuse_sends(runtime);
    runtime->is_closing = true;
    return runtime->has_held_actors;
}
