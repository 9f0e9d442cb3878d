/* Reading memory as it was at one moment, while other threads go on writing it. A child process has
 * the old pages, by copy-on-write, and sends their bytes through a pipe. */
#ifndef RK_BASE_FROZEN_H
#define RK_BASE_FROZEN_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "base/patience.h"

struct rk_frozen {
    pid_t child;
    int fd;
};

/* A forked child has to inherit the parts; see rk_pages_bequeath(). False if the system refuses. */
bool rk_frozen_open(struct rk_frozen *frozen, const struct iovec *parts, size_t count);

/* The next bytes of the parts, one after another. */
int rk_frozen_read(const struct rk_frozen *frozen, void *bytes, size_t size,
                   struct rk_patience patience);

/* On the thread that opened it. */
void rk_frozen_close(const struct rk_frozen *frozen);

#endif
