/* What a test tells a copy of processes-client to do, and what that has done so far. The scripts
 * lie in a file that both map, so they outlast a client that is killed. */
#ifndef PROCESSES_SCRIPT_H
#define PROCESSES_SCRIPT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum role {
    STEADY, /* sends and checks every reply, until it is told to stop */
    WRITE,  /* sends `limit` entries, or until it is told to stop; then waits to be killed */
    PARENT, /* forks a child that lives until it is told to stop; then waits to be killed */
    VICTIM, /* has itself killed at a random moment */
    FUZZER  /* writes over its rings while it makes `limit` calls */
};

struct script {
    enum role role;
    char actor[16];
    uint64_t writer, seed, limit;
    atomic_bool stops;

    _Atomic uint64_t sent;    /* by calls that have returned 0 */
    _Atomic uint64_t checked; /* replies */
    /* Handles whose attach or close has begun, and has returned. */
    _Atomic uint32_t attaching, attached, closing, closed;
    atomic_bool is_done;
};

enum { MOST_CLIENTS_AT_ONCE = 8 };

/* No stray write is likely to make this key. */
#define STEADY_WRITER UINT64_C(0x57ead1e5c0ffee00)

#endif
