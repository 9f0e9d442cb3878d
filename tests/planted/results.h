/* What a stream must give back. SIMD workers, which share no barrier with the kernel, say what. */
#ifndef RK_TESTS_PLANTED_RESULTS_H
#define RK_TESTS_PLANTED_RESULTS_H

#include "chain.h"

/* An output or a dead letter. */
struct result {
    uint64_t key, digest;
    uint32_t number; /* of the message that led to it, or NO_NUMBER */
    bool has_come;
};

struct result_list {
    struct result items[4 * MOST_MESSAGES];
    uint32_t count;
    uint32_t first_missing;
};

struct results {
    struct result_list outputs, letters[MOST_STAGES];
};

void results_learn(struct results *results, const rk_module *module, const struct stream *stream);

void results_rewind(struct results *results);

/* Whether the list lacks a result of a message that has been sent. */
bool results_are_due(const struct result_list *list, const struct chain *chain);

/* Each checks the next of its kind, and is false if none has come. */
bool results_check_output(struct results *results, const struct chain *chain, int64_t timeout_ns);
bool results_check_letter(struct results *results, const struct chain *chain, uint32_t stage);

/* Checks all that is left, once the stream has been ended. */
void results_check_end(struct results *results, const struct chain *chain);

#endif
