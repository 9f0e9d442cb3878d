#include "io/socket_file.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

/* A live listener turns a datagram socket away for its type, and never hears of it. A connection
 * would pass for that listener's peer. */
static bool is_left_behind(const struct sockaddr_un *place)
{
    const int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return false;
    const bool is_dead =
        connect(probe, (const struct sockaddr *)place, sizeof *place) && errno == ECONNREFUSED;
    (void)close(probe); /* nothing was sent */
    return is_dead;
}

int rk_socket_file_make(struct rk_socket_file *file, int fd, const struct sockaddr_un *place)
{
    const char *path = place->sun_path;
    struct stat about;
    if (!lstat(path, &about)) {
        if (!S_ISSOCK(about.st_mode))
            return rk_fail(-EADDRINUSE, "cannot listen on %s, which is there and is no socket",
                           path);
        if (is_left_behind(place) && unlink(path) && errno != ENOENT)
            return rk_fail_errno("cannot remove the dead socket %s", path);
    }
    if (bind(fd, (const struct sockaddr *)place, sizeof *place) || lstat(path, &about) ||
        !(file->path = realpath(path, NULL)))
        return rk_fail_errno("cannot listen on %s", path);
    file->device = about.st_dev;
    file->inode = about.st_ino;
    return 0;
}

void rk_socket_file_remove(struct rk_socket_file *file)
{
    struct stat about;
    if (file->path && !lstat(file->path, &about) && about.st_dev == file->device &&
        about.st_ino == file->inode)
        (void)unlink(file->path); /* or else the next listener replaces it */
    free(file->path);
    file->path = NULL;
}
