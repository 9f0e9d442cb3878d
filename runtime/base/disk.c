#include "base/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; /* as many as the kernel follows */

int rk_disk_read(int fd, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got > 0) {
            done += (size_t)got;
        } else if (!got || errno != EINTR) {
            errno = got ? errno : ENODATA;
            return -1;
        }
    }
    return 0;
}

int rk_disk_write(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (put > 0) {
            done += (size_t)put;
        } else if (!put || errno != EINTR) {
            errno = put ? errno : ENOSPC;
            return -1;
        }
    }
    return 0;
}

static void close_folder(int fd)
{
    int code = errno;
    (void)close(fd); /* it was only read */
    errno = code;
}

/* Syncs the folder that holds `path`, and returns its descriptor. `path` becomes what the name
 * links to, or "" if it is no link. */
static int sync_and_follow(int base, char path[PATH_MAX])
{
    char folder[PATH_MAX], name[PATH_MAX];
    const char *slash = strrchr(path, '/'), *last = slash ? slash + 1 : path;
    snprintf(folder, sizeof folder, "%.*s.", (int)(last - path), path);
    snprintf(name, sizeof name, "%s", last);
    int fd = openat(base, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t length = readlinkat(fd, name, path, PATH_MAX - 1);
    /* Some file systems have nothing to sync, and give EINVAL or EROFS. */
    if ((length < 0 && errno != EINVAL && errno != ENOENT) ||
        (fsync(fd) && errno != EINVAL && errno != EROFS)) {
        close_folder(fd);
        return -1;
    }
    path[length > 0 ? length : 0] = '\0';
    return fd;
}

int rk_disk_sync_folder_at(int base, const char *path)
{
    char next[PATH_MAX];
    snprintf(next, sizeof next, "%s", path);
    int folder = sync_and_follow(base, next);
    for (int links = 0; folder >= 0 && *next && links < MOST_LINKS; links++) {
        int links_folder = folder;
        folder = sync_and_follow(links_folder, next);
        close_folder(links_folder);
    }
    if (folder < 0)
        return -1;
    close_folder(folder);
    if (*next)
        errno = ELOOP;
    return *next ? -1 : 0;
}

int rk_disk_sync_folder(const char *path)
{
    return rk_disk_sync_folder_at(AT_FDCWD, path);
}

struct rk_disk_alias rk_disk_alias_of(int fd)
{
    struct rk_disk_alias alias;
    snprintf(alias.path, sizeof alias.path, "/proc/self/fd/%d", fd);
    return alias;
}
