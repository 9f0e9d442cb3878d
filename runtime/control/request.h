/* Carrying out one request from the control socket. */
#ifndef RK_CONTROL_REQUEST_H
#define RK_CONTROL_REQUEST_H

#include <rk/base.h>
#include <sys/types.h>

/* Reads the request that waits on `fd` and answers it. It never waits for the caller. */
void rk_control_answer(rk_runtime *runtime, int fd, uid_t owner);

#endif
