/* What rkctl send and recv share: their command line, and how a signal ends them. */
#ifndef RKCTL_TRANSFER_H
#define RKCTL_TRANSFER_H

#include <rk/attach.h>
#include <stdbool.h>

#include "commands.h"

/* No wait is longer, so that a signal, a closed pipe or a dead runtime is soon noticed. */
enum { TRANSFER_WAIT_MS = 100 };
#define TRANSFER_WAIT_NS (TRANSFER_WAIT_MS * RK_MS)

#define TRANSFER_TIMEOUT_OPTION \
    "timeout", 't', "SECONDS", "how long to wait for the runtime to start; default 15"

struct transfer {
    const char *runtime, *actor;
    uint32_t port;
    uint64_t key;   /* of send */
    uint64_t count; /* of recv; 0 for the whole stream */
    int64_t timeout_ns;
};

/* False if there is nothing to run: it has then helped or complained, and set the exit code. */
bool transfer_parse(const struct command *command, int count, char **arguments,
                    struct transfer *transfer, int *code);

/* How many records to read or write at once: at least one. rk_open() refuses a type of no bytes. */
size_t transfer_burst(const rk_port_type *type);

/* From now on a signal that would end the process only interrupts its system calls, so that it can
 * close its handle. The runtime would otherwise report that a client has died. */
void transfer_defer_signals(void);
bool transfer_is_interrupted(void);

/* Ends the process by the deferred signal, if one came. Otherwise it returns `code`. */
int transfer_finish(int code);

#endif
