/* What rk is compared with on the CPU. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include <stddef.h>

#include "harness/contest.h"
#include "harness/cpus.h"

/* The variant is an `enum polling`. */
round_fn ping_pong_round_trip;

/* A round_fn of the peers' module, or NULL if the build lacks it. */
round_fn *find_peer(const char *function);
round_fn *find_peer_in(const char *module, const char *function);

/* The variants of ONNX Runtime's contender. */
enum { WHOLE_MODEL, ONE_RATE_MODEL };

#define CK_NEEDS "a build with libck-dev"
#define RTE_NEEDS "a build with the headers of libdpdk-dev"
#define BOOST_NEEDS "a build with libboost-dev"
#define MOODYCAMEL_NEEDS "a build with libreaderwriterqueue-dev"
#define ZMQ_NEEDS "a build with libzmq3-dev"
#define ICEORYX_NEEDS "a build with libiceoryx-binding-c-dev"
#define ROUDI_NEEDS "iox-roudi, room for it in /dev/shm, and no other RouDi running"
#define CAF_NEEDS "a build with libcaf-dev 0.17"

/* The variant of a queue's echo is an `enum polling` plus one of these. */
enum style {
    POLLING_BITS = 3,
    ALL_SINGLY = 0,
    ECHO_IN_BURSTS = 4, /* the client sends singly, and the echo takes all there is, as rk's does */
    ALL_IN_BURSTS = 8,
    ALL_IN_PLACE = 12 /* bursts that are written and read in the ring */
};

/* Two contenders, and three. */
/* clang-format off */
#define POLLING_BOTH_WAYS(name, function, style, needs)                    \
    { name ", spinning", find_peer(function), (style) + SPINNING, needs }, \
    { name ", pausing", find_peer(function), (style) + PAUSING, needs }
#define POLLING_ALL_WAYS(name, function, style, needs) \
    POLLING_BOTH_WAYS(name, function, style, needs),   \
    { name ", napping", find_peer(function), (style) + NAPPING, needs }
/* clang-format on */

enum { CHAIN_STAGES = 4 };

#endif
