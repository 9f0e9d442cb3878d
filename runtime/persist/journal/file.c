#include "persist/journal/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/disk.h"

/* Async-signal-safe. A child that kept the descriptor would hold the lock after its parent died. */
static void close_descriptors(void *context)
{
    struct rk_journal_file *file = context;
    if (file->fd >= 0)
        (void)close(file->fd); /* fdatasync() has told of any error */
    if (file->base >= 0)
        (void)close(file->base);
    file->fd = file->base = -1;
}

static int open_path(const struct rk_journal_file *file, const char *path)
{
    int fd = openat(file->base, path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
    if (fd >= 0)
        return fd;
    return errno == ENOENT ? rk_fail(-ENOENT, "there is no such folder")
                           : rk_fail_errno("it cannot be opened");
}

int rk_journal_file_open(struct rk_journal_file *file, const char *path)
{
    if (*path != '/' && (file->base = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return rk_fail_errno("the working folder cannot be opened");
    /* A first opening meets a slow or hung file system while the process is still free to fork. */
    int trial = open_path(file, path);
    if (trial < 0)
        return trial;
    (void)close(trial); /* nothing was written */

    file->fork_hook = (struct rk_fork_hook){ .in_child = close_descriptors, .context = file };
    int status = rk_fork_hook_add(&file->fork_hook, NULL);
    if (status)
        return status;
    rk_fork_hold_off();
    file->fd = open_path(file, path);
    rk_fork_allow();
    if (file->fd < 0)
        return file->fd;
    if (flock(file->fd, LOCK_EX | LOCK_NB))
        return errno == EWOULDBLOCK ? rk_fail(-EBUSY, "another sender is recording to it")
                                    : rk_fail_errno("it cannot be locked");
    return 0;
}

int rk_journal_file_sync_whole(const struct rk_journal_file *file, const char *path)
{
    return fsync(file->fd) ? -1 : rk_disk_sync_folder_at(file->base, path);
}

void rk_journal_file_close(struct rk_journal_file *file)
{
    /* A child that has not run its hook yet, or runs none, still shares the lock. */
    if (file->fd >= 0)
        (void)flock(file->fd, LOCK_UN); /* if this fails, closing is all that is left to try */
    rk_fork_hook_remove(&file->fork_hook);
    close_descriptors(file);
}
