/* Waiting for a journal's thread: to sync, to close the journal, and to close its runtime. */
#include <stdlib.h>

#include "base/pages.h"
#include "base/thread.h"
#include "persist/journal/journal.h"

/* rk_interrupt() may run in a signal handler, so it cannot signal a condition. */
#define INTERRUPT_POLL_NS (10 * RK_MS)

/* The journals whose handle and runtime are both open. The list and each `runtime` in it change
 * only while forks are held off, which also leaves a child with a whole list and a free lock. */
static rk_journal *listed;

void rk_journal_enlist(rk_journal *journal, const rk_runtime *runtime)
{
    rk_fork_hold_off();
    journal->runtime = runtime; /* only the opening thread can reach it yet */
    journal->next = listed;
    listed = journal;
    rk_fork_allow();
}

/* Takes off the list either `wanted` or any journal of `runtime`, and returns it, or NULL. In the
 * second case the caller becomes one of its users. */
static rk_journal *delist(const rk_journal *wanted, const rk_runtime *runtime)
{
    rk_fork_hold_off();
    rk_journal **place = &listed;
    while (*place && *place != wanted && (*place)->runtime != runtime)
        place = &(*place)->next;
    rk_journal *journal = *place;
    if (journal) {
        *place = journal->next;
        pthread_mutex_lock(&journal->lock);
        journal->runtime = NULL;
        journal->users += journal != wanted;
        pthread_mutex_unlock(&journal->lock);
    }
    rk_fork_allow();
    return journal;
}

void rk_journal_leave(rk_journal *journal)
{
    bool is_last = !--journal->users;
    pthread_mutex_unlock(&journal->lock);
    if (!is_last)
        return;
    if (journal->must_join)
        pthread_detach(journal->thread);
    rk_journal_file_close(&journal->file);
    rk_pages_unmap(journal->buffer, 2 * journal->capacity);
    free(journal->path);
    free(journal);
}

static int refuse_to_wait_longer(const rk_journal *journal, int status)
{
    return rk_fail(status, "the journal '%.300s' is not on the disk yet%s", journal->path,
                   status == -ECANCELED ? ", and rk_interrupt() has ended the wait" : "");
}

static bool is_synced(const rk_journal *journal, uint64_t position)
{
    return journal->is_file_synced && journal->synced >= position;
}

static int await_sync(rk_journal *journal, uint64_t position, int64_t timeout_ns,
                      bool heeds_interrupt)
{
    int64_t deadline = rk_deadline(timeout_ns);
    int reason = timeout_ns > 0 ? -ETIMEDOUT : -EAGAIN;
    pthread_mutex_lock(&journal->lock);
    journal->to_sync = RK_MAX(journal->to_sync, position);
    rk_waiter_wake(&journal->waiter);
    while (!is_synced(journal, position) && !journal->finished) {
        if (heeds_interrupt && rk_is_interrupted(journal->runtime))
            reason = -ECANCELED;
        if (reason == -ECANCELED || rk_now_ns() >= deadline)
            break;
        (void)rk_cond_wait(&journal->changed, &journal->lock,
                           RK_MIN(deadline, rk_deadline(INTERRUPT_POLL_NS)));
    }
    bool synced = is_synced(journal, position);
    pthread_mutex_unlock(&journal->lock);
    int status = rk_journal_check(journal);
    return status || synced ? status : refuse_to_wait_longer(journal, reason);
}

int rk_journal_await_sync(rk_journal *journal, uint64_t position, int64_t timeout_ns)
{
    return await_sync(journal, position, timeout_ns, true);
}

int rk_journal_sync(rk_journal *journal, int64_t timeout_ns)
{
    int status =
        journal ? rk_check_process(journal->generation) : rk_fail(-EINVAL, "the journal is NULL");
    if (status)
        return status;
    uint64_t filled = rk_load_acquire(&journal->filled); /* pairs with rk_journal_add() */
    return rk_journal_await_sync(journal, filled, timeout_ns);
}

void rk_journal_detach(rk_journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    if (journal->sender)
        journal->sender->tap = NULL;
    journal->sender = NULL;
    rk_waiter_wake(&journal->waiter);
    pthread_mutex_unlock(&journal->lock);
}

/* Once the sender is gone, the thread ends after its last sync. This waits for that, since the file
 * is not free before. */
static int await_end(rk_journal *journal, struct rk_patience patience)
{
    pthread_mutex_lock(&journal->lock);
    while (!journal->finished && rk_patience_wait(patience, &journal->changed, &journal->lock))
        ;
    bool finished = journal->finished, joins = finished && journal->must_join;
    journal->must_join &= !joins;
    pthread_mutex_unlock(&journal->lock);
    if (joins)
        pthread_join(journal->thread, NULL);
    int status = rk_journal_check(journal);
    return status || finished ? status : refuse_to_wait_longer(journal, -ETIMEDOUT);
}

void rk_journal_abandon(rk_journal *journal)
{
    rk_journal_detach(journal);
    (void)delist(journal, NULL); /* rk_close() may have done so */
    pthread_mutex_lock(&journal->lock);
    rk_journal_leave(journal);
}

int rk_journal_close(rk_journal *journal)
{
    int status = journal ? rk_check_process(journal->generation) : 0;
    if (status || !journal)
        return status;
    rk_journal_detach(journal);
    status = await_end(journal, rk_patience_of(journal->deadline_ns));
    rk_journal_abandon(journal);
    return status;
}

/* Of the runtime's journals, the one with the lowest address above `after`, or NULL. That order
 * holds while others come and go. The caller becomes one of its users. */
static rk_journal *use_next(const rk_runtime *runtime, uintptr_t after)
{
    rk_journal *next = NULL;
    rk_fork_hold_off();
    for (rk_journal *journal = listed; journal; journal = journal->next)
        if (journal->runtime == runtime && (uintptr_t)journal > after &&
            (!next || (uintptr_t)journal < (uintptr_t)next))
            next = journal;
    if (next) {
        pthread_mutex_lock(&next->lock);
        next->users++;
        pthread_mutex_unlock(&next->lock);
    }
    rk_fork_allow();
    return next;
}

int rk_journals_sync(const rk_runtime *runtime)
{
    int status = 0;
    uintptr_t after = 0;
    for (rk_journal *journal; !status && (journal = use_next(runtime, after));) {
        after = (uintptr_t)journal;
        const uint64_t filled = rk_load_acquire(&journal->filled); /* pairs with rk_journal_add() */
        status = await_sync(journal, filled, journal->deadline_ns, false);
        pthread_mutex_lock(&journal->lock);
        rk_journal_leave(journal);
    }
    return status;
}

int rk_journals_finish(const rk_runtime *runtime, struct rk_patience patience)
{
    int result = 0;
    for (rk_journal *journal; (journal = delist(NULL, runtime));) {
        pthread_mutex_lock(&journal->lock);
        bool has_sender = journal->sender; /* a stuck handler or callback keeps the senders open */
        pthread_mutex_unlock(&journal->lock);
        int status = has_sender ? rk_journal_sync(journal, RK_MAX(rk_patience_left_ns(patience), 1))
                                : await_end(journal, patience);
        result = status ? status : result; /* the last, as that is whose sentence is kept */
        pthread_mutex_lock(&journal->lock);
        rk_journal_leave(journal);
    }
    return result;
}
