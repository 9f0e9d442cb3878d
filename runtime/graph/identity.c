#include "graph/identity.h"

#include <stdio.h>
#include <stdlib.h>

#include "graph/link.h"

static bool has_name(const struct rk_link *link, const char *name)
{
    return link->identity && !strcmp(link->identity->name, name);
}

static bool is_taken(const rk_actor *actor, bool of_sender, const char *name)
{
    for (const struct rk_link *link = of_sender ? actor->feeds : actor->readers; link;
         link = of_sender ? link->next_feed : link->next_reader)
        if (link->handle && has_name(link, name))
            return true;
    return false;
}

int rk_identity_make(rk_actor *actor, bool of_sender, const char *name, struct rk_identity **made)
{
    const char *kind = of_sender ? "sender" : "receiver";
    int status = name ? rk_check_name(name, kind) : 0;
    if (!status && name && is_taken(actor, of_sender, name))
        status =
            rk_fail(-EEXIST, "actor '%s' has a %s named '%s' already", actor->name, kind, name);
    if (status)
        return status;
    struct rk_identity *identity = *made = calloc(1, sizeof *identity);
    if (!identity)
        return rk_fail(-ENOMEM, "out of memory for a %s", kind);
    if (name) {
        snprintf(identity->name, sizeof identity->name, "%s", name);
        return 0;
    }
    unsigned long long number = of_sender ? actor->senders_ever : actor->receivers_ever;
    do
        snprintf(identity->name, sizeof identity->name, "%s-%llu", kind, ++number);
    while (is_taken(actor, of_sender, identity->name));
    return 0;
}

static void take_name_from_closed_senders(rk_actor *actor, const char *name)
{
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
        if (has_name(link, name))
            link->identity->name[0] = '\0';
    for (struct rk_identity **place = &actor->past_senders; *place; place = &(*place)->next) {
        struct rk_identity *past = *place;
        if (!strcmp(past->name, name)) {
            *place = past->next;
            free(past);
            return;
        }
    }
}

void rk_identity_give(struct rk_identity *identity, struct rk_link *link)
{
    rk_actor *to = link->spec.to;
    if (to) {
        take_name_from_closed_senders(to, identity->name);
        identity->port = link->spec.to_port;
        identity->outlasts_link = !to->runtime->started;
        to->senders_ever++;
    } else {
        link->spec.from->receivers_ever++;
    }
    link->identity = identity;
}

void rk_identity_count(const struct rk_link *link, uint64_t *messages, uint64_t *controls)
{
    uint64_t total = link->identity->messages;
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++) {
        total += rk_ring_index(&link->rings[at]) - RK_FIRST_POSITION;
        total -= rk_load_acquire(link->rings[at].host.controls); /* see rk_handle_begin_step() */
    }
    /* Every ring of a sender gets every control. */
    *controls = link->identity->controls + rk_load_acquire(link->rings->host.controls);
    *controls -= link->has_end;
    *messages = total;
}

void rk_identity_retire(struct rk_link *link)
{
    struct rk_identity *identity = link->identity;
    if (!identity || !identity->outlasts_link || !*identity->name) {
        free(identity);
        return;
    }
    rk_identity_count(link, &identity->messages, &identity->controls);
    identity->next = link->spec.to->past_senders;
    link->spec.to->past_senders = identity;
}

void rk_identities_free(rk_actor *actor)
{
    for (struct rk_identity *past; (past = actor->past_senders); free(past))
        actor->past_senders = past->next;
}
