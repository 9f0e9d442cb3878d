/* The failures that receivers have returned, as completions and refusals. The program has heard of
 * those, so each is assigned to the actor at which it happened, and no drain tells of it again. */
#ifndef RK_ENDPOINT_RETURNED_H
#define RK_ENDPOINT_RETURNED_H

#include "endpoint/losses.h"

struct rk_link;

enum { RK_REFUSING_ACTORS = 8 };

struct rk_refusals {
    const rk_actor *handle;
    uint64_t count;
    uint64_t assigned, failures; /* under the lock: those dealt with, and what they stood for */
};

/* What a receiver's thread has returned. */
struct rk_returned {
    /* An earlier receiver has the same sender's replies, and may return the same failures. */
    bool may_repeat;
    bool is_unheard;   /* under the lock: a sink's, which has not reported its refusals */
    uint64_t restored; /* failures in its rings that are an earlier process's */
    struct rk_refusals refusals[RK_REFUSING_ACTORS]; /* those of further actors are told again */
    uint64_t completions; /* of failed requests, which do not name the actor */
    uint32_t last_code;
    uint64_t assigned; /* of those, to actors, under the lock */
    uint64_t stale;    /* under the lock: copies still to come through an actor that was stopped */
};

/* Without the lock, on the receiver's thread, and before it consumes the record: a ring that is
 * read out has had everything noted. `full` is pinned. */
void rk_returned_note_refusal(struct rk_link *link, const rk_actor *full);
void rk_returned_note_completion(struct rk_link *link, uint32_t code);

/* The program hears of the refusals that a sink reads only if the sink ends by reporting them. This
 * takes the lock. */
void rk_returned_set_heard(struct rk_link *link, bool is_heard);

/* The rest needs the lock. */

/* For a receiver's link that has just been added, and for one whose receiver closes. */
void rk_returned_open(struct rk_link *link);
void rk_returned_close(struct rk_link *link);

/* Brings rk_returned_count_heard() up to date, for one receiver's link or for all. */
void rk_returned_assign(struct rk_link *link);
void rk_returned_assign_all(rk_runtime *runtime);

uint64_t rk_returned_count_heard(const struct rk_losses *losses);

/* The program has been told of the actor's other `failures`. They count as heard too, unless a
 * receiver may still return them. */
void rk_returned_settle(rk_actor *actor, uint64_t failures);

/* For an actor that is being stopped, while its feeds still show where records have come from. */
void rk_returned_lose_feeds(rk_actor *actor);

#endif
