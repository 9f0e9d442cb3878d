#include "endpoint/opening.h"
#include "graph/change.h"
#include "graph/connect.h"
#include "graph/spares.h"
#include "graph/watermarks.h"
#include <stdlib.h>

int rk_check_sender_opts(const rk_sender_opts *opts)
{
    if ((opts->flags & ~(uint32_t)(RK_DROP_WHEN_FULL | RK_COMPLETIONS | RK_EVENT_TIME)) ||
        opts->max_age_ns < 0 || opts->spin_ns < 0)
        return rk_fail(-EINVAL, "rk_sender_opts has an unknown flag or a negative time");
    return 0;
}

int rk_check_receiver_opts(const rk_receiver_opts *opts)
{
    if (opts->flags || opts->spin_ns < 0)
        return rk_fail(-EINVAL, "rk_receiver_opts has an unknown flag or a negative time");
    return 0;
}

static int check(const struct rk_link_spec *spec, const struct rk_link *requests)
{
    rk_actor *asked = requests ? requests->spec.to : NULL;
    if (asked && (asked->runtime != spec->from->runtime || !rk_actor_reaches(asked, spec->from)))
        return rk_fail(-EINVAL,
                       "replies_to feeds actor '%s', whose outputs do not lead to actor '%s'; "
                       "connect them first",
                       asked->name, spec->from->name);
    return rk_link_check(spec);
}

/* A client's sender gets an origin at once, as a kernel checks its records against that. */
static int make_link(struct rk_link_spec spec, const struct rk_link *requests,
                     struct rk_link **link)
{
    rk_actor *actor = rk_link_actor(&spec);
    int status = rk_change_quiesce(actor->runtime, rk_engine_of(actor));
    if (!status) /* again, as the lock was dropped */
        status = check(&spec, requests);
    if (status)
        return status;
    const bool needs_origin = requests ? !spec.origin : spec.to && spec.is_for_client;
    if (needs_origin && !(spec.origin = rk_origin_choose(actor->runtime)))
        return rk_fail(
            -E2BIG,
            "at most %d senders of a runtime may have their own replies or be in other processes",
            RK_MAX_ORIGIN);
    status = rk_link_open(&spec, link);
    if (!status)
        rk_spares_make(*link, requests);
    return status;
}

int rk_open_handle_link(struct rk_link_spec spec, const char *name, struct rk_link *requests,
                        struct rk_link **link)
{
    rk_actor *actor = rk_link_actor(&spec);
    struct rk_identity *identity = NULL;
    spec.origin = requests ? requests->spec.origin : 0;
    int status = spec.has_event_time ? rk_change_quiesce(actor->runtime, RK_ALL_ENGINES) : 0;
    if (!status)
        status = rk_identity_make(actor, spec.to, name, &identity);
    if (!status)
        status = check(&spec, requests);
    if (!status && !(*link = rk_spares_take(&spec, requests && !spec.origin)))
        status = make_link(spec, requests, link);
    if (status) {
        free(identity);
        return status;
    }
    if (requests && !requests->spec.origin) {
        requests->spec.origin = (*link)->spec.origin;
        actor->runtime->origin_users[requests->spec.origin]++;
    }
    if (requests && spec.is_for_client && actor->runtime->origin_users[spec.origin] > 2)
        rk_spares_give_up_origin(actor->runtime,
                                 spec.origin); /* these two are not its only users */
    rk_link_count_feed(*link);
    rk_identity_give(identity, *link);
    if (spec.has_event_time)
        rk_watermarks_declare(*link);
    return 0;
}
