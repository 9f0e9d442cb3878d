/* Making and checking entries, for tests and for their child processes. */
#ifndef PROCESSES_WRITING_H
#define PROCESSES_WRITING_H

#include <rk/rk.h>

#include "processes/entries.h"
#include "support/payload.h"

/* Each test has a stats folder of its own, so one name serves them all. */
#define RUNTIME "books"

static inline entry make_entry(uint64_t writer, uint64_t number)
{
    entry made = { .writer = writer, .number = number };
    fill_payload(made.payload, sizeof made.payload, writer << 32 ^ number);
    return made;
}

static inline bool is_whole(const entry *got)
{
    return is_payload(got->payload, sizeof got->payload, got->writer << 32 ^ got->number);
}

static inline bool is_entry(const entry *got, uint64_t writer, uint64_t number)
{
    return got->writer == writer && got->number == number && got->deed == COUNT && is_whole(got);
}

static inline int try_entry(rk_sender *sender, uint64_t writer, uint64_t number, int64_t timeout_ns)
{
    const entry message = make_entry(writer, number);
    return rk_send(sender, writer, &message, sizeof message, timeout_ns);
}

enum { LONGEST_BURST = 24 };

/* Sends between 1 and `most` entries from `*next` on, and moves that past them. */
static inline int try_burst(rk_sender *sender, uint64_t writer, uint64_t *next, size_t most,
                            int64_t timeout_ns)
{
    uint64_t keys[LONGEST_BURST];
    void *room;
    size_t count;
    int status =
        rk_reserve(sender, most < LONGEST_BURST ? most : LONGEST_BURST, &room, &count, timeout_ns);
    if (status)
        return status;
    for (size_t at = 0; at < count; at++) {
        keys[at] = writer;
        ((entry *)room)[at] = make_entry(writer, *next + at);
    }
    status = rk_commit(sender, count, keys, NULL);
    *next += status ? 0 : count;
    return status;
}

#endif
