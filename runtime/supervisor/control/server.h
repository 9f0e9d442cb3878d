/* A runtime's control socket, and the thread that sleeps on it. */
#ifndef RK_SUPERVISOR_CONTROL_SERVER_H
#define RK_SUPERVISOR_CONTROL_SERVER_H

#include <rk/base.h>

/* For a runtime that has claimed its name. Removes a dead owner's socket, and listens unless
 * RK_NO_CONTROL is set. */
int rk_control_open(rk_runtime *runtime);

/* Without the runtime's lock, and before the name is given up. Waits for the request in progress,
 * which the runtime's deadline bounds. */
void rk_control_close(rk_runtime *runtime);

#endif
