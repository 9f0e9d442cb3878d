/* The common send and receive, inlined into the program. The library opens a cursor over a run of
 * slots that need no further check, and does everything else. A program that is compiled with
 * RK_NO_INLINE calls it for every message. */
#ifndef RK_DETAIL_CURSOR_H
#define RK_DETAIL_CURSOR_H

#include "../base.h"

/* Every sender and receiver starts with one. Programs have its layout built in, so that is fixed.
 * A later library that keeps its rings otherwise may leave `size` at 0. */
typedef struct rk_impl_cursor {
    uint64_t size;                 /* of each slot and its message; 0 leaves them to the library */
    uint64_t *position;            /* of the next message */
    uint64_t end;                  /* the position after the last slot */
    uintptr_t payloads, envelopes; /* where those of position 0 would lie */
    uint64_t *published;           /* where the other side reads the position */
    const uint32_t *sleeper;       /* nonzero if that side has to be woken */
    const uint32_t *epoch;         /* the cursor holds while this is `epoch_seen` */
    uint32_t epoch_seen;
    uint32_t mark; /* of what a sender sends */
} rk_impl_cursor;

/* How many slots ahead each side fetches cache lines, and the longest message that it copies. */
enum { RK_IMPL_SLOTS_AHEAD = 32, RK_IMPL_SMALL_BYTES = 128 };

/* These functions are never compiled by themselves, so rk_send's address is still the library's. */
#define RK_IMPL_CURSOR_INLINE extern inline __attribute__((gnu_inline, always_inline))

#ifdef __cplusplus
#define RK_IMPL_AS(type, address) reinterpret_cast<type *>(address)
#else
#define RK_IMPL_AS(type, address) ((type *)(address))
#endif

RK_IMPL_CURSOR_INLINE int rk_impl_cursor_holds(const rk_impl_cursor *cursor, uint64_t position)
{
    /* Relaxed: a change only sends the call to the library, which acquires the word. */
    return position != cursor->end &&
           __atomic_load_n(cursor->epoch, __ATOMIC_RELAXED) == cursor->epoch_seen;
}

RK_IMPL_CURSOR_INLINE char *rk_impl_cursor_payload(const rk_impl_cursor *cursor, uint64_t position,
                                                   uint64_t size)
{
    return RK_IMPL_AS(char, cursor->payloads + position * size);
}

RK_IMPL_CURSOR_INLINE rk_envelope *rk_impl_cursor_envelope(const rk_impl_cursor *cursor,
                                                           uint64_t position)
{
    return RK_IMPL_AS(rk_envelope, cursor->envelopes + position * sizeof(rk_envelope));
}

/* Pairs with the acquire in rk_ring_mark(): the payload is written. */
RK_IMPL_CURSOR_INLINE void rk_impl_stamp(rk_envelope *slot, uint64_t key, uint32_t length,
                                         uint32_t mark)
{
    slot->key = key;
    slot->length = length;
    __atomic_store_n(&slot->mark, mark, __ATOMIC_RELEASE);
}

RK_IMPL_CURSOR_INLINE void rk_impl_prefetch_to_write(const void *line)
{
#if defined(__x86_64__) && defined(__clang__) /* which cannot print a "p" operand */
    __asm__("prefetchw %0" : : "m"(*RK_IMPL_AS(const char, line)));
#elif defined(__x86_64__) /* without -mprfchw the builtin only fetches to read */
    __asm__("prefetchw %a0" : : "p"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* Wakes the other side. Returns 0. */
RK_API int rk_impl_cursor_wake(rk_impl_cursor *cursor);

/* Moves on past the message at `position`. `own` is the cursor's pointer to that, which the caller
 * has read before its copy: after one, the compiler would read it again. */
RK_IMPL_CURSOR_INLINE int rk_impl_cursor_pass(rk_impl_cursor *cursor, uint64_t *own,
                                              uint64_t position)
{
    *own = position + 1;
    /* Pairs with the acquire in rk_ring_index() or rk_ring_credit(). */
    __atomic_store_n(cursor->published, position + 1, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* pairs with rk_notifier_barrier() */
    return __builtin_expect(__atomic_load_n(cursor->sleeper, __ATOMIC_RELAXED), 0)
               ? rk_impl_cursor_wake(cursor)
               : 0;
}

#if defined(__OPTIMIZE__) && !defined(RK_NO_INLINE) && !defined(__CUDACC__) && \
    !defined(__clang_analyzer__)
#define RK_IMPL_INLINES 1

/* Not always_inline: gcc could not obey in a function with another `target`, and would refuse it.
 * A call that is not inlined goes to the library. */
#define RK_IMPL_CALL_INLINE extern inline __attribute__((gnu_inline))

/* Whether the compiler can copy these bytes with a few moves, and has no cause to warn of it. */
#define RK_IMPL_COPIES_INLINE(data, bytes)                                           \
    (__builtin_constant_p(bytes) && (bytes) > 0 && (bytes) <= RK_IMPL_SMALL_BYTES && \
     __builtin_object_size(data, 0) >= (bytes))
#endif

#endif
