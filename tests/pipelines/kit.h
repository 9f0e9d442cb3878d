/* What the pipeline suites share. Their usual stream is the numbers 0, 1, 2 and so on, each with
 * its value modulo `keys` as the key. */
#ifndef PIPELINES_KIT_H
#define PIPELINES_KIT_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "support/support.h"

#include "messages.h"

extern const rk_module byte_actors, flow_actors, port_actors, team_actors, time_actors;

/* For showing that something does not happen. A slow machine can only make such a check pass. */
#define A_WHILE (20 * MILLISECOND)

/* As `keys`: every number is its own key. */
#define OWN_KEYS UINT64_MAX

#define ACTOR(...) (&(rk_actor_opts){ __VA_ARGS__ })
#define SENDER(...) (&(rk_sender_opts){ __VA_ARGS__ })
#define RECEIVER(...) (&(rk_receiver_opts){ __VA_ARGS__ })
#define EDGE(...) (&(rk_connect_opts){ .size = sizeof(rk_connect_opts), __VA_ARGS__ })
#define PARAMS(variable) .params = &(variable), .params_size = sizeof(variable)

bool is_on_gpu(void);

/* The back end under test, or SIMD workers if bit `stage` of `placement` is set. */
rk_backend placed(unsigned placement, int stage);

/* An actor that emits value * slope + offset. `opts` may be NULL. */
rk_actor *spawn_affine(rk_runtime *runtime, uint64_t slope, uint64_t offset,
                       const rk_actor_opts *opts);

void send_number(rk_sender *sender, uint64_t key, uint64_t value);
void send_labelled(rk_sender *sender, rk_send_opts opts, uint64_t value);
void send_numbers(rk_sender *sender, uint64_t first, uint64_t count, uint64_t keys);

rk_info expect_number(rk_receiver *receiver, uint64_t key, uint64_t value);
void expect_silence(rk_receiver *receiver);
void expect_end(rk_receiver *receiver);

/* Checks an actor at rest, with nothing queued. */
void expect_counts(rk_actor *actor, uint64_t processed, uint64_t dropped, uint64_t failed);

/* How many numbers the actor `repeat` makes of one, or its failure. */
int repeats_of(uint64_t value);

/* What the actor `fold` emits. */
uint64_t fold_in(folded *state, uint64_t value);

/* A thread that sends the usual stream, and then closes the sender. */
struct feeder {
    rk_sender *sender;
    uint64_t first, count, keys;
    size_t burst; /* the most of one commit; 0 for single sends */
    atomic_bool told_to_stop;
    _Atomic uint64_t sent;
    pthread_t thread;
    int status;
};

void start_feeder(struct feeder *feeder);

/* Returns the error that ended it, or 0. */
int join_feeder(struct feeder *feeder);

#endif
