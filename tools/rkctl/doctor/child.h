/* A check in a new process. CUDA cannot be used after a fork, a fault ruins it for the whole
 * process, and any call into it may block for ever. */
#ifndef RKCTL_DOCTOR_CHILD_H
#define RKCTL_DOCTOR_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "finding.h"

struct child {
    pid_t pid; /* 0 once it has ended, or if it never started */
    int start_error;
    int status;
    int findings, output; /* files in memory, so that writing to them never waits for us */
};

/* A failure to start is reported by child_finish(). */
struct child child_start(const char *check, int device);

#define CHILD_POLL_NS NS_PER_MS

/* These return false if the deadline, on the clock of rk_now_ns(), came first. */
bool child_await_end(struct child *child, int64_t deadline_ns);
bool child_await_finding(struct child *child, int64_t deadline_ns);

/* Sends SIGKILL, and waits a few seconds at most: the driver can keep a process from dying. */
bool child_kill(struct child *child);

/* Returns the child's finding, or else a problem that says why there is none. Kills the child if
 * it is still there, and frees it. */
json_t *child_finish(struct child *child);

#endif
