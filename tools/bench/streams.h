/* What the cases of sources share with their actors. */
#ifndef BENCH_STREAMS_H
#define BENCH_STREAMS_H

#include "message.h"

enum { PAGE_MESSAGES = 4096 / sizeof(message) };

typedef struct page {
    message messages[PAGE_MESSAGES];
} page;

static inline bool starts_page(const page *got, uint64_t number)
{
    return is_message(got->messages, number * PAGE_MESSAGES);
}

/* Page `number` holds the messages from number * PAGE_MESSAGES on. */
static inline bool is_page(const page *got, uint64_t number)
{
    uint64_t differences = 0;
    message wanted = make_message(number * PAGE_MESSAGES);
    for (int at = 0; at < PAGE_MESSAGES; at++)
        for (int word = 0; word < MESSAGE_WORDS; word++)
            differences |= got->messages[at].word[word] ^ wanted.word[word]++;
    return !differences;
}

#endif
