/* Sending messages to an actor. A sender belongs to one thread at a time; many threads open many.
 * Success means that a message is queued: its handler may not have run yet. */
#ifndef RK_SENDER_H
#define RK_SENDER_H

#include "base.h"
#include "detail/cursor.h"

#define RK_MAX_CAPACITY ((UINT64_C(1) << 24) - 1)

enum {
    /* A message that finds the ring full is counted as dropped, and the call returns -ENOBUFS. */
    RK_DROP_WHEN_FULL = 1,
    /* Every message is answered, even if it is filtered, fails or expires: see rk_recv(). */
    RK_COMPLETIONS = 2,
    /* It will send ticks, and holds the clocks downstream from now on, and not only from its first.
     * Give it to each of several senders that tick. */
    RK_EVENT_TIME = 4
};

typedef struct rk_sender_opts {
    size_t size;
    uint32_t port;
    uint32_t flags;
    uint64_t capacity;  /* messages that each ring holds; default 1023, fewer if they are large */
    int64_t max_age_ns; /* a message that waits longer for its handler is dropped; default never */
    int64_t spin_ns;    /* before a wait sleeps; default the runtime's; may be RK_FOREVER */
    /* By which a snapshot knows it; unique among the actor's open senders. Default: sender-N for
     * the actor's Nth. */
    const char *name;
} rk_sender_opts;

/* -EPIPE: the actor's stream has ended. -EEXIST: the name is taken. */
RK_API int rk_sender_open(rk_actor *actor, const rk_sender_opts *opts, rk_sender **sender);

/* Frees the handle and never waits for room. When the last thing that feeds an actor has closed or
 * ended, the actor handles what is queued and its stream ends. Accepts NULL.
 * A sender from rk_sender_attach() differs; see rk/attach.h. */
RK_API int rk_sender_close(rk_sender *sender);

/* Copies a message of up to the size of the port's type; zero bytes are a message too.
 * -EMSGSIZE: too long. -EPIPE: the actor was stopped. -EBUSY: a reservation is open. */
RK_API int rk_send(rk_sender *sender, uint64_t key, const void *data, size_t length,
                   int64_t timeout_ns);

typedef struct rk_send_opts {
    size_t size;
    uint64_t key;
    uint64_t tag;       /* comes back with every output that the message leads to */
    int64_t time;       /* what rk_time() gives handlers; outputs inherit it */
    int64_t max_age_ns; /* default: the sender's */
} rk_send_opts;

RK_API int rk_send_with(rk_sender *sender, const rk_send_opts *opts, const void *data,
                        size_t length, int64_t timeout_ns);

/* Lends room for between 1 and `most` messages, as an aligned array of the port's type. It is the
 * ring itself unless the actor has several shards. It waits even with RK_DROP_WHEN_FULL. */
RK_API int rk_reserve(rk_sender *sender, size_t most, void **messages, size_t *count,
                      int64_t timeout_ns);

/* Sends the first `count` reserved messages and gives the rest back; 0 cancels. NULL `keys` means
 * key 0, and NULL `lengths` whole messages. After an error the reservation stands. */
RK_API int rk_commit(rk_sender *sender, size_t count, const uint64_t *keys,
                     const uint32_t *lengths);

/* The same, with a time for each message as in rk_send_opts. */
RK_API int rk_commit_timed(rk_sender *sender, size_t count, const uint64_t *keys,
                           const uint32_t *lengths, const int64_t *times);

/* Replaces the actor's params at this point of this sender's stream, in every shard. Waits until
 * this sender's previous change has been taken. */
RK_API int rk_send_params(rk_sender *sender, const void *params, size_t size, int64_t timeout_ns);

/* Sends a watermark: a promise that no later message of this sender is older than `time`. An
 * actor's clock is the least watermark of its inputs, and travels on behind its outputs; see
 * docs/event-time.md. Without RK_EVENT_TIME, the first call may quiesce the engines. */
RK_API int rk_send_tick(rk_sender *sender, int64_t time, int64_t timeout_ns);

/* Lets clocks go on without this sender, until its next tick. */
RK_API int rk_send_idle(rk_sender *sender, int64_t timeout_ns);

/* Waits until the actor has taken all that this sender has sent. Unlike rk_drain() it also
 * works on a sender from rk_sender_attach(), and it does not report messages that failed. */
RK_API int rk_sender_drain(rk_sender *sender, int64_t timeout_ns);

/* A descriptor for poll or epoll, owned by the sender. After a call has returned -EAGAIN it turns
 * readable when the call is worth trying again. */
RK_API int rk_sender_fd(rk_sender *sender, int *fd);

/* The rest is no API; see detail/cursor.h. */
RK_API int rk_impl_send(rk_sender *sender, uint64_t key, const void *data, size_t length,
                        int64_t timeout_ns);

#ifdef RK_IMPL_INLINES
#pragma GCC diagnostic push
#ifndef __clang__ /* a program may send bytes that it has not set */
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
RK_IMPL_CALL_INLINE int rk_send(rk_sender *sender, uint64_t key, const void *data, size_t length,
                                int64_t timeout_ns)
{
    if (RK_IMPL_COPIES_INLINE(data, length)) {
        rk_impl_cursor *cursor = RK_IMPL_AS(rk_impl_cursor, sender);
        uint64_t *const own = cursor->position, at = *own;
        if (__builtin_expect(cursor->size == length && rk_impl_cursor_holds(cursor, at), 1)) {
            char *payload = rk_impl_cursor_payload(cursor, at, length);
            rk_envelope *slot = rk_impl_cursor_envelope(cursor, at);
            rk_impl_prefetch_to_write(payload + RK_IMPL_SLOTS_AHEAD * length);
            rk_impl_prefetch_to_write(slot + RK_IMPL_SLOTS_AHEAD);
            __builtin_memcpy(payload, data, length);
            rk_impl_stamp(slot, key, length & UINT32_MAX, cursor->mark);
            return rk_impl_cursor_pass(cursor, own, at);
        }
        /* The message may stay in registers if its address goes nowhere. */
        char copy[RK_IMPL_SMALL_BYTES];
        return rk_impl_send(sender, key, __builtin_memcpy(copy, data, length), length, timeout_ns);
    }
    return rk_impl_send(sender, key, data, length, timeout_ns);
}
#pragma GCC diagnostic pop
#endif

#endif
