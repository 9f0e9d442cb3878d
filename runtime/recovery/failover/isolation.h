/* Gives a forked child its own copy of the memory that fork() does not copy.
 *
 * A child's writes to a shared mapping would reach the parent, and a mapping with MADV_DONTFORK or
 * MADV_WIPEONFORK is missing or empty there. Pinned memory is of one kind or the other. Handlers
 * may use any of it, and nothing says how much, so the child replaces all such mappings, and asks
 * the parent for each part when it first touches it. */
#ifndef RK_RECOVERY_FAILOVER_ISOLATION_H
#define RK_RECOVERY_FAILOVER_ISOLATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rk_isolation {
    struct rk_mapping {
        uintptr_t begin, end;
    } * mappings;
    size_t count, page_size;
    int parent_fd, child_fd;
    int *child_error; /* in memory that stays shared: an errno, if the child could not go on */
};

/* Before the fork. Closing is owed in any case. */
int rk_isolation_open(struct rk_isolation *isolation, int *child_error);
void rk_isolation_close(struct rk_isolation *isolation);

/* In the child. */
void rk_isolation_enter(const struct rk_isolation *isolation);

/* In the parent: waits this long for a request, and returns whether it has answered one. */
bool rk_isolation_serve(const struct rk_isolation *isolation, int64_t timeout_ns);

#endif
