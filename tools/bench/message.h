/* The 32-byte message that most cases send, and how a reply is checked. */
#ifndef BENCH_MESSAGE_H
#define BENCH_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>

enum { MESSAGE_WORDS = 4 };

typedef struct message {
    uint64_t word[MESSAGE_WORDS];
} message;

/* Every word depends on the number, so a stale or torn reply is caught. Adding one to each word,
 * as a stage of a chain does, gives the next number's message. */
static inline message make_message(uint64_t number)
{
    message made;
    for (int at = 0; at < MESSAGE_WORDS; at++)
        made.word[at] = number + (uint64_t)(at + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return made;
}

static inline bool is_message(const message *got, uint64_t number)
{
    message wanted = make_message(number);
    uint64_t differences = 0;
    for (int at = 0; at < MESSAGE_WORDS; at++)
        differences |= got->word[at] ^ wanted.word[at];
    return !differences;
}

#endif
