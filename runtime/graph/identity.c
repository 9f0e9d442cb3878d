#include "graph/identity.h"

#include <stdio.h>
#include <stdlib.h>

#include "graph/link.h"
#include <search.h>

static int by_name(const void *one, const void *other)
{
    return strcmp(one, other); /* an identity starts with its name */
}

static void **names_of(rk_actor *actor, bool of_sender)
{
    return of_sender ? &actor->sender_names : &actor->receiver_names;
}

bool rk_identity_is_taken(rk_actor *actor, bool of_sender, const char *name)
{
    struct rk_identity **found = tfind(name, names_of(actor, of_sender), by_name);
    return found && (*found)->link && rk_link_is_open((*found)->link);
}

int rk_identity_make(rk_actor *actor, bool of_sender, const char *name, struct rk_identity **made)
{
    const char *kind = of_sender ? "sender" : "receiver";
    int status = name ? rk_check_name(name, kind) : 0;
    if (!status && name && rk_identity_is_taken(actor, of_sender, name))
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
    while (rk_identity_is_taken(actor, of_sender, identity->name));
    return 0;
}

static void take_name_from(rk_actor *actor, struct rk_identity *closed)
{
    if (closed->link) {
        closed->name[0] = '\0';
        return;
    }
    struct rk_identity **place = &actor->past_senders;
    while (*place != closed)
        place = &(*place)->next;
    *place = closed->next;
    free(closed);
}

void rk_identity_give(struct rk_identity *identity, struct rk_link *link)
{
    rk_actor *to = link->spec.to, *actor = rk_link_actor(&link->spec);
    /* Without the memory to note a name, a second handle may get it too. */
    struct rk_identity **holder = tsearch(identity, names_of(actor, to), by_name);
    if (holder && *holder != identity) {
        struct rk_identity *closed = *holder;
        *holder = identity;
        take_name_from(actor, closed);
    }
    identity->port = link->spec.to_port;
    identity->outlasts_link = to && !to->runtime->started;
    identity->link = link;
    link->identity = identity;
    ++*(to ? &actor->senders_ever : &actor->receivers_ever);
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
    rk_actor *to = link->spec.to;
    if (!identity)
        return;
    identity->link = NULL;
    if (!identity->outlasts_link || !*identity->name) {
        (void)tdelete(identity, names_of(rk_link_actor(&link->spec), to),
                      by_name); /* "" is not there */
        free(identity);
        return;
    }
    rk_identity_count(link, &identity->messages, &identity->controls);
    identity->next = to->past_senders;
    to->past_senders = identity;
}

static void keep(void *identity)
{
    (void)identity;
}

void rk_identities_free(rk_actor *actor)
{
    tdestroy(actor->sender_names, keep);
    tdestroy(actor->receiver_names, keep);
    for (struct rk_identity *past; (past = actor->past_senders); free(past))
        actor->past_senders = past->next;
}
