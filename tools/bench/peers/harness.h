/* The parts of the harness that peers use, for C and C++. */
#ifndef BENCH_PEERS_HARNESS_H
#define BENCH_PEERS_HARNESS_H

#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "harness/fail.h"
#include "harness/flow.h"
#include "harness/trips.h"
#include "peers/peers.h"

#ifdef __cplusplus
}
#endif

#endif
