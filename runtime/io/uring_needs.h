/* What rk asks of io_uring. The doctor asks the same, and gives the same remedies. */
#ifndef RK_IO_URING_NEEDS_H
#define RK_IO_URING_NEEDS_H

#include <errno.h>
#include <liburing.h>

/* With deferred work, the kernel reads from a socket only while the thread is inside
 * io_uring_enter(), so a request may stay armed between two reservations. */
#define RK_URING_FLAGS \
    (IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_R_DISABLED)

static inline const char *rk_uring_remedy(int code)
{
    switch (code) {
    case EINVAL:
        return "use Linux 6.1 or later";
    case ENOMEM:
        return "raise ulimit -l";
    case EMFILE:
        return "raise ulimit -n";
    case ENOSYS:
        return "use Linux 6.1 or later, and allow io_uring in the seccomp profile";
    default:
        return "allow it in the seccomp profile and the sysctl kernel.io_uring_disabled";
    }
}

#endif
