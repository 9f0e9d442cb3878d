#include "base/frozen.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

enum { PIPE_BYTES = 1 << 20 };

/* No fork handler has run, so any lock of the C library or of a sanitizer may be taken for good.
 * It therefore makes only system calls. It closes the parent's files at once, or their locks would
 * outlast the parent. If that has died already, the first write fails. */
#if defined(__clang__)
__attribute__((disable_sanitizer_instrumentation))
#endif
__attribute__((no_sanitize("address", "thread", "undefined"), noinline)) static long
fork_and_send(int fd, const struct iovec *parts, size_t count)
{
    /* Unlike fork() this sends no SIGCHLD, and the program's own wait() does not see the child. */
    const long child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child)
        return child;
    long done = fd ? syscall(SYS_close_range, 0L, fd - 1L, 0L) : 0;
    done = done ? done : syscall(SYS_close_range, fd + 1L, (long)UINT32_MAX, 0L);
    /* Only for a pipe that another child of the program has kept open. */
    (void)syscall(SYS_prctl, (long)PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
    for (const struct iovec *part = parts; done >= 0 && part < parts + count; part++)
        for (size_t sent = 0; done >= 0 && sent < part->iov_len; sent += (size_t)done)
            done =
                syscall(SYS_write, (long)fd, (char *)part->iov_base + sent, part->iov_len - sent);
    for (;;)
        (void)syscall(SYS_exit_group, 0L); /* the parent goes by the bytes that it gets */
}

bool rk_frozen_open(struct rk_frozen *frozen, const struct iovec *parts, size_t count)
{
    int ends[2];
    sigset_t all, before;
    /* This call came with Linux 5.9. So did forks that leave the parent with those of its pages
     * which a device has pinned. */
    if (syscall(SYS_close_range, (long)UINT32_MAX, (long)UINT32_MAX, 0L) || pipe2(ends, O_CLOEXEC))
        return false;
    (void)fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES); /* a small pipe is only slower */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* the program's handlers are not for the child */
    *frozen = (struct rk_frozen){ (pid_t)fork_and_send(ends[1], parts, count), ends[0] };
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    (void)close(ends[1]); /* neither end holds anything of ours */
    if (frozen->child < 0)
        (void)close(ends[0]);
    return frozen->child > 0;
}

int rk_frozen_read(const struct rk_frozen *frozen, void *bytes, size_t size,
                   struct rk_patience patience)
{
    for (size_t done = 0; done < size;) {
        struct pollfd watched = { frozen->fd, POLLIN };
        if (rk_patience_check(patience))
            return rk_patience_fail(patience, "the process that copies the state stands still");
        ssize_t got = poll(&watched, 1, RK_PATIENCE_SLICE_MS);
        if (got > 0 && !(got = read(frozen->fd, (char *)bytes + done, size - done)))
            return rk_fail(-EIO, "the process that copies the state has died, perhaps for lack of "
                                 "memory");
        if (got < 0 && errno != EINTR)
            return rk_fail_errno("cannot read the copy of the state");
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

/* Nobody else reaps such a child, so its number is still its own. */
void rk_frozen_close(const struct rk_frozen *frozen)
{
    (void)kill(frozen->child, SIGKILL); /* it may have ended already */
    (void)close(frozen->fd);            /* it was only read */
    while (waitpid(frozen->child, NULL, __WALL) < 0 && errno == EINTR)
        continue;
}
