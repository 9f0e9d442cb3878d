/* A shard's dead letters: a small ring in host memory, which drops the newest when it is full. */
#ifndef RK_DEVICE_DEAD_LETTERS_H
#define RK_DEVICE_DEAD_LETTERS_H

#include "wire.h"
#if RK_ON_GPU
#include "gpu/sync.cuh"
#else
#define RK_ACQUIRE(name, word) rk_load_acquire(word)
#endif

/* Its payload follows. */
struct rk_dead_record {
    alignas(16) uint64_t ordinal; /* among all of the shard's, those that found no room included */
    uint64_t key, tag;
    int64_t time;
    uint32_t length, port;
    int32_t error;
};

/* Its letters follow. */
struct rk_dead_letter_ring {
    alignas(128) uint64_t taken;  /* the reader's */
    alignas(128) uint64_t posted; /* the low half of `posted`, and that of `told` above it */
};

/* The shard's end. */
struct rk_dead_letters {
    struct rk_dead_letter_ring *box;
    uint32_t capacity, stride;
    uint64_t posted, taken;
    uint64_t ordinal; /* of the next */
    uint64_t told;    /* past the last one posted; ahead of `ordinal` during a replay */
};

RK_INLINE uint32_t rk_dead_record_stride(uint64_t payload_size)
{
    return (uint32_t)(sizeof(struct rk_dead_record) +
                      RK_ROUND_UP(payload_size, alignof(struct rk_dead_record)));
}

RK_INLINE struct rk_dead_record *rk_dead_letter_at(const struct rk_dead_letters *letters,
                                                   struct rk_dead_letter_ring *box, uint64_t number)
{
    return (struct rk_dead_record *)(void *)((char *)(box + 1) +
                                             number % letters->capacity * letters->stride);
}

RK_INLINE bool rk_dead_letters_are_full(const struct rk_dead_letters *letters)
{
    return letters->posted - letters->taken == letters->capacity;
}

RK_INLINE void rk_dead_letters_refresh(struct rk_dead_letters *letters)
{
    if (rk_dead_letters_are_full(letters)) /* pairs with the release in rk_take_dead_letter() */
        letters->taken = RK_ACQUIRE(letters_taken, &letters->box->taken);
}

/* Counts a dead message, and returns its letter unless there is to be none. The caller fills that
 * in, copies the payload, and then releases rk_dead_letters_word(). */
RK_INLINE struct rk_dead_record *rk_dead_letters_add(struct rk_dead_letters *letters)
{
    uint64_t ordinal = letters->ordinal++;
    if (ordinal < letters->told || rk_dead_letters_are_full(letters))
        return NULL;
    struct rk_dead_record *letter = rk_dead_letter_at(letters, letters->box, letters->posted++);
    letters->told = letters->ordinal;
    letter->ordinal = ordinal;
    return letter;
}

RK_INLINE void rk_dead_record_fill(struct rk_dead_record *letter, rk_envelope record, uint32_t port,
                                   int32_t error, uint64_t tag, uint64_t time)
{
    letter->key = record.key;
    letter->tag = record.mark & RK_HAS(RK_EXTRA_TAG) ? tag : 0;
    letter->time = record.mark & RK_HAS(RK_EXTRA_TIME) ? (int64_t)time : 0;
    letter->length = record.length;
    letter->port = port;
    letter->error = error;
}

RK_INLINE uint64_t rk_dead_letters_word(const struct rk_dead_letters *letters)
{
    return letters->told << 32 | (uint32_t)letters->posted;
}

#endif
