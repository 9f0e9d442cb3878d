/* Reading an actor's outputs. A receiver belongs to one thread at a time. Each receiver gets its
 * own copy of every output made while it is open, and holds the actor back if it falls behind.
 * A port's first reader also gets a ring's worth of those from before; see docs/pipelines.md. */
#ifndef RK_RECEIVER_H
#define RK_RECEIVER_H

#include "base.h"
#include "detail/cursor.h"

typedef struct rk_receiver_opts {
    size_t size;
    uint32_t port;
    uint32_t flags;    /* none yet */
    uint64_t capacity; /* as for a sender; at least the type's max_outputs */
    int64_t spin_ns;   /* before a wait sleeps; default the runtime's; may be RK_FOREVER */
    /* Takes only what this sender's later messages lead to, here or upstream of here. Open the
     * receiver from the thread that owns the sender. */
    rk_sender *replies_to;
    const char *name; /* as for a sender; default receiver-N */
} rk_receiver_opts;

enum { RK_COMPLETE = 1 /* the last answer to a message sent with RK_COMPLETIONS */ };

typedef struct rk_info {
    size_t size;
    uint64_t key;
    uint64_t tag;
    int64_t time;
    size_t length;
    uint32_t flags;
    int32_t error; /* with -ENOMSG: 0 if filtered, -ETIME if expired, or the failure's code */
} rk_info;

RK_API int rk_receiver_open(rk_actor *actor, const rk_receiver_opts *opts, rk_receiver **receiver);

/* Frees the handle and discards what is unread. Accepts NULL. */
RK_API int rk_receiver_close(rk_receiver *receiver);

/* Copies the next output. `info` may be NULL.
 * -ENODATA: the stream has ended and everything was read.
 * -EMSGSIZE: `capacity` is less than info->length; the message stays.
 * -EBUSY: a burst is still peeked.
 * Two results stand in for a message, fill `info`, and leave the stream open:
 * -ENOSPC: a full state table refused the message with info->key.
 * -ENOMSG: a message of `replies_to`, sent with RK_COMPLETIONS, led to no output. */
RK_API int rk_recv(rk_receiver *receiver, void *data, size_t capacity, rk_info *info,
                   int64_t timeout_ns);

typedef struct rk_burst {
    const void *messages; /* an aligned array of the port's type */
    const rk_envelope *envelopes;
    size_t count;
    size_t stride; /* the size of that type */
    uint64_t reserved[2];
} rk_burst;

/* Lends between 1 and `most` outputs in place, until rk_release(). Results are as for rk_recv(). */
RK_API int rk_peek(rk_receiver *receiver, size_t most, rk_burst *burst, int64_t timeout_ns);

/* Describes one peeked message, or, with index 0, what -ENOSPC or -ENOMSG stood for. */
RK_API int rk_peek_info(const rk_receiver *receiver, size_t index, rk_info *info);

/* Consumes the first `count` peeked messages; the rest will be seen again. */
RK_API int rk_release(rk_receiver *receiver, size_t count);

/* A descriptor for poll or epoll, owned by the receiver. It starts readable; after a call has
 * returned -EAGAIN it turns readable when the call is worth trying again. */
RK_API int rk_receiver_fd(rk_receiver *receiver, int *fd);

/* The rest is no API; see detail/cursor.h. */
RK_API int rk_impl_recv(rk_receiver *receiver, void *data, size_t capacity, rk_info *info,
                        int64_t timeout_ns);

RK_IMPL_CURSOR_INLINE void rk_impl_describe_plain(rk_info *info, const rk_envelope *slot)
{
    __builtin_memset(info, 0, sizeof *info);
    info->size = sizeof *info;
    info->key = slot->key;
    info->length = slot->length;
}

#ifdef RK_IMPL_INLINES
RK_IMPL_CALL_INLINE int rk_recv(rk_receiver *receiver, void *data, size_t capacity, rk_info *info,
                                int64_t timeout_ns)
{
    if (RK_IMPL_COPIES_INLINE(data, capacity) && (!info || info->size == sizeof *info)) {
        rk_impl_cursor *cursor = RK_IMPL_AS(rk_impl_cursor, receiver);
        uint64_t *const own = cursor->position, at = *own;
        if (__builtin_expect(cursor->size == capacity && rk_impl_cursor_holds(cursor, at), 1)) {
            if (info)
                rk_impl_describe_plain(info, rk_impl_cursor_envelope(cursor, at));
            const char *payload = rk_impl_cursor_payload(cursor, at, capacity);
            __builtin_prefetch(payload + RK_IMPL_SLOTS_AHEAD * capacity);
            __builtin_memcpy(data, payload, capacity);
            return rk_impl_cursor_pass(cursor, own, at);
        }
    }
    return rk_impl_recv(receiver, data, capacity, info, timeout_ns);
}
#endif

#endif
