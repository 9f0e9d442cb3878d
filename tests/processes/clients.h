/* For tests that run a runtime, whose clients are child processes; see script.h. */
#ifndef PROCESSES_CLIENTS_H
#define PROCESSES_CLIENTS_H

#include "processes/children.h"
#include "processes/script.h"

/* A runtime with the one actor "ledger". It has not been started. */
struct books {
    rk_runtime *runtime;
    rk_actor *ledger;
};

/* The options may be NULL. */
struct books open_books(const rk_runtime_opts *runtime, const rk_actor_opts *actor);

/* No checkpoint comes by itself, so a failover has to replay the clients' messages. */
struct books open_on_gpu(rk_recovery recovery, uint32_t shards, uint32_t retention);

/* Returns once SIMD workers have the ledger. */
void lose_gpu(struct books books, uint64_t after);

/* The number of RK_EVENT_CLIENT so far whose text says that a client has died, and the others. */
extern _Atomic uint64_t deaths_told, damages_told;

struct client {
    pid_t pid;
    struct script *script;
};

/* No two clients that run at once may have the same `place`. */
struct client start_client(int place, enum role role, uint64_t writer, uint64_t limit);

/* It takes the last place, and has had a reply on return. */
struct client start_steady_client(void);

/* Waits until it has checked a reply to a message that it has not sent yet. */
void await_progress(struct client steady);

/* Returns how many entries it has sent. */
uint64_t stop_steady_client(struct client steady);

/* Waits until the actor has no message queued and its counts add up, and returns them. */
rk_actor_stats await_balance(rk_actor *actor);

/* Reads what a receiver of all outputs has within the timeout, and returns how many that were.
 * The entries of each writer below `writers` must be whole, and go on from its count in `arrived`.
 */
uint64_t audit_some(rk_receiver *audit, uint64_t *arrived, uint64_t writers, int64_t timeout_ns);

#endif
