/* The journal's thread. It polls, since waking it would cost the sender a system call. */
#include <stdio.h>
#include <unistd.h>

#include "base/disk.h"
#include "persist/journal/journal.h"

#define POLL_NS (5 * RK_MS)

/* Under the lock, since a sender that closes takes its waiter with it. */
static void wake_sender(rk_journal *journal)
{
    if (!__atomic_exchange_n(&journal->sender_waits, false, __ATOMIC_ACQ_REL))
        return; /* pairs with the exchange in wait_for_room() */
    pthread_mutex_lock(&journal->lock);
    if (journal->sender)
        rk_waiter_wake(&journal->sender->handle.link->waiter);
    pthread_mutex_unlock(&journal->lock);
}

static void fail(rk_journal *journal, const char *verb)
{
    int status = rk_fail_errno("cannot %s the journal '%.200s'", verb, journal->path);
    snprintf(journal->cause, sizeof journal->cause, "%s", rk_last_error());
    rk_store_release(&journal->failure, status); /* pairs with rk_journal_check() */
    wake_sender(journal);
}

/* Writes all that the buffer holds, and returns how much that was. */
static size_t drain(rk_journal *journal)
{
    uint64_t filled = rk_load_acquire(&journal->filled); /* pairs with rk_journal_add() */
    uint64_t offset = journal->file.first_offset + journal->drained;
    bool follows_sync = journal->synced == journal->drained;
    size_t size = filled - journal->drained, from = journal->drained & (journal->capacity - 1);
    size_t first = RK_MIN(size, journal->capacity - from);
    if (!size)
        return 0;
    memcpy(journal->stage, journal->buffer + from, first);
    memcpy(journal->stage + first, journal->buffer, size - first);
    rk_store_release(&journal->drained, filled); /* pairs with room() in record.c */
    wake_sender(journal);

    for (size_t at = 0; at < size; at += rk_record_size(journal->stage + at)) {
        rk_record_set_sync_mark(journal->stage + at, follows_sync && !at);
        rk_record_seal(journal->stage + at, offset + at);
    }
    if (rk_disk_write(journal->file.fd, journal->stage, size, offset))
        fail(journal, "write");
    return size;
}

static void sync_file(rk_journal *journal)
{
    if (journal->is_file_synced ? fdatasync(journal->file.fd)
                                : rk_journal_file_sync_whole(&journal->file, journal->path)) {
        fail(journal, "sync");
        return;
    }
    pthread_mutex_lock(&journal->lock);
    journal->synced = journal->drained;
    journal->is_file_synced = true;
    pthread_cond_broadcast(&journal->changed);
    pthread_mutex_unlock(&journal->lock);
}

void *rk_journal_main(void *argument)
{
    rk_journal *journal = argument;
    sync_file(journal);
    int64_t next_sync = rk_deadline(journal->sync_ns);
    for (bool closing = false; !closing && !journal->failure;) {
        rk_waiter_reset(&journal->waiter);
        pthread_mutex_lock(&journal->lock);
        closing = !journal->sender;
        bool asked = closing || journal->to_sync > journal->synced;
        pthread_mutex_unlock(&journal->lock);

        size_t written = drain(journal);
        if (!journal->failure && journal->drained > journal->synced &&
            (asked || rk_now_ns() >= next_sync)) {
            sync_file(journal);
            next_sync = rk_deadline(journal->sync_ns);
        } else if (!closing && written < journal->capacity / 8) {
            rk_waiter_sleep(&journal->waiter, POLL_NS);
        }
    }
    rk_journal_file_close(&journal->file);
    pthread_mutex_lock(&journal->lock);
    journal->finished = true;
    pthread_cond_broadcast(&journal->changed);
    rk_journal_leave(journal);
    return NULL;
}
