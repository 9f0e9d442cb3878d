/* What the commands that steer a runtime share. */
#ifndef RKCTL_STEER_H
#define RKCTL_STEER_H

#include <rk/base.h>

/* Longer than a runtime's default deadline, so that its own error comes back. */
#define STEER_TIMEOUT_NS (15 * RK_SECOND)

#define STEER_TIMEOUT_OPTION \
    "timeout", 't', "SECONDS", "how long to wait for the runtime; default 15"
#define STEER_EXIT_CODES \
    "0 done, 1 refused or not answered in time, 2 usage, 3 no such runtime or actor."

/* Nanoseconds, or 0 if the text is no timeout. */
int64_t steer_parse_timeout(const char *text);

/* The exit code for a call's result. It complains of an error. */
int steer_conclude(int status);

#endif
