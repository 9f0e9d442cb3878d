/* Carrying out one request from the control socket. */
#ifndef RK_SUPERVISOR_CONTROL_REQUEST_H
#define RK_SUPERVISOR_CONTROL_REQUEST_H

#include "supervisor/control/protocol.h"

/* None of these waits for the caller. */

/* Reads the request on `fd`. -EAGAIN: it has not come yet. After any other error the caller has
 * gone or has been refused. */
int rk_control_read(int fd, uid_t owner, struct rk_port_request *request);

/* Answers with `status` and rk_last_error(). */
void rk_control_refuse(int fd, int status);

/* Carries the request out, unless the caller has withdrawn it, and answers. */
void rk_control_answer(rk_runtime *runtime, int fd, const struct rk_port_request *request);

#endif
