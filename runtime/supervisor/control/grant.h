/* The runtime's answer to a process that asks about a port, or attaches to one. */
#ifndef RK_SUPERVISOR_CONTROL_GRANT_H
#define RK_SUPERVISOR_CONTROL_GRANT_H

#include "supervisor/control/protocol.h"

/* If it returns 0, it has sent the last reply. Nothing comes of a request that is withdrawn. */
int rk_control_grant(const rk_actor *handle, int socket, const struct rk_port_request *request);

#endif
