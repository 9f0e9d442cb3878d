/* A chain of lane actors, beside a plain model of what it does with each parcel. */
#ifndef TESTS_PATHS_CHAIN_H
#define TESTS_PATHS_CHAIN_H

#include "paths.h"

enum { LONGEST_CHAIN = 9, MOST_IN_A_BLOCK = 8, MOST_KEYS = 512, MOST_AWAITED = 256 };

struct chain_opts {
    uint32_t length; /* the even stages have state, and the odd ones have none */
    rk_runtime_opts *runtime;
    uint32_t sender_flags;
    uint64_t capacity;    /* of every ring */
    bool has_small_table; /* of one key, at the stage `small` */
    uint32_t small;
    rk_table_policy when_full;
};

struct stage {
    rk_actor *actor;
    uint64_t keys[MOST_KEYS], states[MOST_KEYS];
    size_t key_count;
    uint64_t processed, dropped, failed;
};

/* What rk_recv() is to give. */
struct answer {
    int status;
    rk_info info;
    parcel parcel;
};

struct chain {
    struct chain_opts opts;
    rk_runtime *runtime;
    rk_sender *sender;
    rk_receiver *receiver;
    struct stage stages[LONGEST_CHAIN];
    uint64_t sent;
    struct answer awaited[MOST_AWAITED];
    uint64_t predicted, received;
};

/* There is one at a time. */
struct chain *open_chain(struct chain_opts opts);

/* Each parcel has a hash of its own, and some have a tag or a time. */
void send_parcel(struct chain *chain, uint64_t key, enum deed deed, uint32_t at);

/* Plain parcels in one commit, or in two where the ring wraps. */
void send_burst_of_parcels(struct chain *chain, size_t count, uint64_t keys);

/* Receives all that the parcels so far lead to. */
void expect_answers(struct chain *chain);

/* Sends a parcel, and waits until the chain has done with it. So the next one is alone too. */
void pass_alone(struct chain *chain, uint64_t key, enum deed deed, uint32_t at);

/* Ticks a stage with state through `sender`, and receives the outputs, in any order. */
void pass_tick(struct chain *chain, rk_sender *sender, uint32_t stage);

/* The chain must have as few blocks as can be, and in them a plain parcel must be fast at every
 * stage, as it is only if it passes them all at once. */
void expect_fused(struct chain *chain, uint64_t key);

/* Checks every stage's counts, and that no further output comes. */
void close_chain(struct chain *chain);

#endif
