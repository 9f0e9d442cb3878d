#include "base/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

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

int rk_disk_sync_folder(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int result = fsync(fd), code = errno;
    (void)close(fd); /* it was only read */
    errno = code;
    return result && code != EINVAL ? -1 : 0; /* some file systems have nothing to sync */
}
