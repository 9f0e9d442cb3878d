/* rk as a contender: a runtime, a sender and a receiver, and the ways to drive them. */
#ifndef BENCH_RIG_H
#define BENCH_RIG_H

#include <rk/rk.h>
#include <stdbool.h>

#include "harness/flow.h"

extern const rk_module bench_actors;

struct ends {
    rk_sender *sender;
    rk_receiver *receiver;
    uint64_t stages; /* how much a reply's number exceeds its message's */
};

struct rig {
    rk_runtime *runtime;
    uint64_t capacity; /* of the rings made from now on; 0 for rk's default */
    int64_t spin_ns;   /* of the ends, likewise */
    bool needs_gpu;    /* after a failover, the figures would be those of SIMD workers */
};

/* SIMD workers, pinned to the seats after the client's. */
struct rig open_rig(const rk_module *module, int workers);
/* One worker; like the peers' threads, neither it nor the client ever sleeps. */
struct rig open_spinning_rig(const rk_module *module);
/* A worker on each CPU but the client's. */
struct rig open_rig_on_all_cores(const rk_module *module);
struct rig open_rig_with(const rk_module *module, rk_runtime_opts opts);

/* A sender to `first`, and a receiver from `last`. */
struct ends open_ends(const struct rig *rig, rk_actor *first, rk_actor *last);

/* `opts` may be NULL. */
struct ends add_actor(const struct rig *rig, const char *type, const rk_actor_opts *opts);

/* A sender, and a receiver of only its replies. */
struct ends open_client(const struct rig *rig, rk_actor *actor);

/* What else feeds each stage after the first. It sends nothing, but it keeps the GPU's planner from
 * fusing the stages into one block. */
enum bystander { NOBODY, IDLE_ACTOR, IDLE_SENDER };
struct ends add_chain(const struct rig *rig, int stages, enum bystander bystander);

/* Also pins the caller to the client's seat. */
void start_rig(const struct rig *rig);
void close_rig(const struct rig *rig);

/* A trip_fn, and flows, of 32-byte messages. The context is a `struct ends`. */
void trip_through_rk(void *context, uint64_t number);
struct flow flow_singly(struct ends *ends, size_t window);
struct flow flow_in_bursts(struct ends *ends, size_t burst, size_t window);
struct flow flow_with_keys(struct ends *ends, size_t burst, size_t window); /* up to GPU_BURST */

#endif
