/* The caller's side of the control socket. */
#ifndef RK_SUPERVISOR_CONTROL_CALL_H
#define RK_SUPERVISOR_CONTROL_CALL_H

#include "supervisor/control/protocol.h"

struct rk_control_call {
    const char *runtime;
    struct rk_port_request request; /* its verb says whether more than the head is sent */
    int *socket; /* where an attach leaves it. It changes only while forks are held off. */

    struct rk_port_reply reply;
    int fds[RK_GRANT_FDS]; /* that came with it, or -1; the caller closes them */

    int folder;
    int64_t deadline;
};

/* Fills in the rest of the request's head, sends it, and waits for the answer. */
int rk_control_call(struct rk_control_call *call, const char *actor, int64_t timeout_ns);

#endif
