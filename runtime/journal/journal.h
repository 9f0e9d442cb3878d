/* A sender copies its entries into a buffer, and a thread seals them and writes them out. */
#ifndef RK_JOURNAL_JOURNAL_H
#define RK_JOURNAL_JOURNAL_H

#include "graph/sender.h"
#include "journal/format.h"

struct rk_journal {
    unsigned generation;
    char *path;
    int fd;
    uint8_t *buffer; /* a circle; positions in it count bytes since the opening */
    size_t capacity; /* a power of two */
    int64_t opened_at, sync_ns, deadline_ns;
    int failure; /* released after `cause` is written */
    char cause[RK_TEXT_SIZE];

    /* The sender's. */
    alignas(128) uint64_t filled;
    uint64_t drained_seen; /* may lag, never leads */

    /* The thread's. */
    alignas(128) uint64_t drained;
    uint64_t first_offset; /* in the file */
    uint8_t *stage;

    bool sender_waits;
    struct rk_waiter waiter;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    rk_sender *sender; /* this and the rest are under the lock */
    uint64_t to_sync, synced;
    bool closing, finished, abandoned;
};

/* ---- For the sender's thread. ---- */

/* How many entries of `length` bytes fit now, if that is fewer than `most`. */
uint32_t rk_journal_room(rk_journal *journal, size_t length, uint32_t most);

/* Waits until one fits, and gives the journal's failure if it has one. */
int rk_journal_wait(rk_sender *sender, size_t length, struct rk_wait *wait);

/* There must be room. `now` is rk_now_ns(). */
void rk_journal_add(rk_journal *journal, struct rk_entry *entry, int64_t now);

/* Parts a journal from its sender, if it has one. */
void rk_journal_detach(rk_journal *journal);

/* The number of the sender's next entry. */
static inline uint64_t rk_next_entry(const rk_sender *sender)
{
    uint64_t messages, controls;
    rk_identity_count(sender->handle.link, &messages, &controls);
    return messages + controls;
}

static inline const struct rk_value_type *rk_type_sent_by(const rk_sender *sender)
{
    return &sender->handle.actor->type->in[sender->handle.link->spec.to_port];
}

/* ---- For any. ---- */

int rk_journal_check(const rk_journal *journal);
void *rk_journal_main(void *argument);
void rk_journal_free(rk_journal *journal);

#endif
