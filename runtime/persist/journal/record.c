/* A sender's side of its journal. This is the hot path. */
#include "persist/journal/journal.h"

int rk_journal_check(const rk_journal *journal)
{
    int failure = rk_load_acquire(&journal->failure); /* pairs with fail() in writer.c */
    return RK_UNLIKELY(failure) ? rk_fail(failure, "%s", journal->cause) : 0;
}

static size_t free_bytes(const rk_journal *journal)
{
    return journal->capacity - (size_t)(journal->filled - journal->drained_seen);
}

static uint32_t room(struct rk_tap *tap, size_t length, uint32_t most)
{
    rk_journal *journal = (rk_journal *)tap;
    size_t each = RK_RECORD_OVERHEAD + length;
    if (RK_LIKELY(free_bytes(journal) >= most * each))
        return most;
    journal->drained_seen = rk_load_acquire(&journal->drained); /* pairs with drain() */
    return (uint32_t)RK_MIN(free_bytes(journal) / each, most);
}

static __attribute__((noinline)) int wait_for_room(rk_sender *sender, size_t length,
                                                   struct rk_wait *wait)
{
    rk_journal *journal = (rk_journal *)sender->tap;
    int status = 0;
    rk_waiter_wake(&journal->waiter);
    for (wait->armed = false; !status; status = rk_wait(&sender->handle, wait)) {
        /* Pairs with the exchange in wake_sender(): it sees this, or we see what it has done. */
        (void)__atomic_exchange_n(&journal->sender_waits, true, __ATOMIC_ACQ_REL);
        status = rk_journal_check(journal);
        if (status || room(sender->tap, length, 1))
            break;
    }
    wait->armed = false; /* the ring may be waited for next */
    if (status == -EAGAIN || status == -ETIMEDOUT)
        return rk_fail_plainly(status, "the journal's buffer is full; its disk is too slow");
    return status;
}

static int await_room(rk_sender *sender, size_t length, struct rk_wait *wait)
{
    int status = rk_journal_check((rk_journal *)sender->tap);
    if (RK_LIKELY(status || room(sender->tap, length, 1)))
        return status;
    return wait_for_room(sender, length, wait);
}

static void copy_in(const rk_journal *journal, uint64_t position, const void *bytes, size_t size)
{
    size_t at = position & (journal->capacity - 1), first = RK_MIN(size, journal->capacity - at);
    rk_copy_message(journal->buffer + at, bytes, first);
    if (RK_UNLIKELY(first < size))
        memcpy(journal->buffer, (const char *)bytes + first, size - first);
}

void rk_journal_add(rk_journal *journal, struct rk_entry *entry, int64_t now)
{
    uint8_t head[RK_RECORD_OVERHEAD];
    entry->elapsed_ns = now - journal->opened_at;
    size_t head_size = rk_record_begin(head, entry);
    copy_in(journal, journal->filled, head, head_size);
    copy_in(journal, journal->filled + head_size, entry->bytes, entry->length);
    /* Pairs with the acquires in drain() and rk_journal_sync(). */
    rk_store_release(&journal->filled, journal->filled + head_size + entry->length);
}

static void add(struct rk_tap *tap, enum rk_record_kind kind, const rk_send_opts *labels,
                const void *bytes, size_t length, int64_t now)
{
    struct rk_entry entry = { kind == RK_RECORD_MESSAGE ? RK_ENTRY_MESSAGE
                              : kind == RK_RECORD_TICK  ? RK_ENTRY_TICK
                              : kind == RK_RECORD_IDLE  ? RK_ENTRY_IDLE
                                                        : RK_ENTRY_PARAMS,
                              (uint32_t)length, labels->key,
                              .extras = { labels->tag, (uint64_t)labels->time,
                                          (uint64_t)labels->max_age_ns },
                              .bytes = bytes };
    rk_journal_add((rk_journal *)tap, &entry, now);
}

static void detach(struct rk_tap *tap)
{
    rk_journal_detach((rk_journal *)tap);
}

const struct rk_tap rk_journal_tap = { await_room, room, add, detach };
