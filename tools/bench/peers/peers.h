/* What rk is compared with on the CPU. Each is a round_fn, or NULL if the build lacks it. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include <stddef.h>

#include "harness/contest.h"
#include "harness/cpus.h"

/* The variant of these is an `enum polling`. */
round_fn ping_pong_round_trip;
#ifdef HAVE_CK
round_fn ck_round_trip, ck_throughput;
#else
#define ck_round_trip NULL
#define ck_throughput NULL
#endif
#define CK_NEEDS "a build with libck-dev"

enum { CHAIN_STAGES = 4 };

/* The variant is the number of threads, which take the seats from the client's on. */
#ifdef HAVE_CAF
round_fn caf_chain;
#else
#define caf_chain NULL
#endif
#define CAF_NEEDS "a build with libcaf-dev 0.17"

#endif
