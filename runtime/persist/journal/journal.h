/* A sender copies its entries into a buffer, and a thread seals them and writes them out. */
#ifndef RK_PERSIST_JOURNAL_JOURNAL_H
#define RK_PERSIST_JOURNAL_JOURNAL_H

#include "endpoint/sender.h"
#include "persist/journal/file.h"
#include "persist/journal/format.h"

struct rk_journal {
    struct rk_tap tap;
    unsigned generation;
    char *path;
    struct rk_journal_file file; /* the thread's, once that runs */
    uint8_t *buffer;             /* a circle; positions in it count bytes since the opening */
    size_t capacity;             /* a power of two */
    int64_t opened_at, sync_ns, deadline_ns;
    int failure; /* released after `cause` is written */
    char cause[RK_TEXT_SIZE];

    /* The sender's. */
    alignas(128) uint64_t filled;
    uint64_t drained_seen; /* may lag, never leads */

    /* The thread's. */
    alignas(128) uint64_t drained;
    uint8_t *stage;

    bool sender_waits;
    struct rk_waiter waiter;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    rk_journal *next; /* in the list of sync.c */

    /* Under the lock. */
    rk_sender *sender;         /* once this is NULL, the thread syncs and ends */
    const rk_runtime *runtime; /* NULL unless the journal is in the list */
    uint64_t to_sync, synced;
    bool is_file_synced; /* as it was opened, with its folder */
    bool finished, must_join;
    uint32_t users; /* the handle, the thread, and an rk_close() that waits */
};

/* ---- For the sender's thread. ---- */

extern const struct rk_tap rk_journal_tap;

/* There must be room. `now` is rk_now_ns(). */
void rk_journal_add(rk_journal *journal, struct rk_entry *entry, int64_t now);

/* Detaches a journal from its sender, if it has one. Its thread then syncs it and frees the
 * file. */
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

/* Waits until the file is on the disk up to `position` in the buffer. */
int rk_journal_await_sync(rk_journal *journal, uint64_t position, int64_t timeout_ns);

/* Puts a journal where rk_close() finds it. */
void rk_journal_enlist(rk_journal *journal, const rk_runtime *runtime);

/* Gives up the handle, without waiting for the thread. */
void rk_journal_abandon(rk_journal *journal);

/* With the journal's lock, which it drops. The last user frees the journal. */
void rk_journal_leave(rk_journal *journal);

/* Waits, even after an interrupt, until all that the runtime's journals have now is on the disk. */
int rk_journals_sync(const rk_runtime *runtime);

/* For rk_close(): waits until all that the runtime's senders have accepted is on the disk, even
 * after an interrupt. The handles stay the program's to close. */
int rk_journals_finish(const rk_runtime *runtime, struct rk_patience patience);

#endif
