#include "io/endpoint.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "io/socket.h"

enum { OPEN_FLAGS = O_CLOEXEC | O_NOCTTY | O_NONBLOCK };

static int open_path(struct rk_endpoint *endpoint, const char *path)
{
    struct stat about;
    int flags =
        endpoint->writes ? O_WRONLY | O_CREAT | (endpoint->appends ? O_APPEND : 0) : O_RDONLY;
    endpoint->fd = open(path, flags | OPEN_FLAGS, 0666);
    if (endpoint->fd >= 0)
        return 0;
    int status = rk_fail_errno("cannot open %.300s", path);
    if (status != -ENXIO || stat(path, &about) || !S_ISFIFO(about.st_mode))
        return status;
    /* In full, as the program may change its folder before a reader comes. */
    endpoint->unread_pipe = realpath(path, NULL);
    return endpoint->unread_pipe ? 0 : rk_fail_errno("cannot open %.300s", path);
}

static int duplicate(struct rk_endpoint *endpoint, const struct rk_address *address)
{
    endpoint->is_given = true;
    endpoint->fd = fcntl(address->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return endpoint->fd < 0 ? rk_fail_errno("cannot use %s", address->name) : 0;
}

static int examine(struct rk_endpoint *endpoint, const char *name)
{
    struct stat about;
    int flags = fcntl(endpoint->fd, F_GETFL);
    if (flags < 0 || fstat(endpoint->fd, &about))
        return rk_fail_errno("cannot examine %.300s", name);
    if (S_ISDIR(about.st_mode))
        return rk_fail(-EISDIR, "%.300s is a directory", name);
    if ((flags & O_ACCMODE) == (endpoint->writes ? O_RDONLY : O_WRONLY))
        return rk_fail(-EBADF, "%.300s is not open for %s", name,
                       endpoint->writes ? "writing" : "reading");
    endpoint->device = about.st_dev;
    endpoint->inode = about.st_ino;
    endpoint->is_regular = S_ISREG(about.st_mode);
    endpoint->is_pipe = S_ISFIFO(about.st_mode);
    endpoint->is_socket = S_ISSOCK(about.st_mode);
    bool on_disk = endpoint->is_on_disk = endpoint->is_regular || S_ISBLK(about.st_mode);
    endpoint->may_block = !on_disk && !endpoint->is_socket && !(flags & O_NONBLOCK);
    /* io_uring would take O_NONBLOCK to mean that it must not wait for the disk. */
    if (on_disk && !endpoint->is_given && fcntl(endpoint->fd, F_SETFL, flags & ~O_NONBLOCK))
        return rk_fail_errno("cannot set the flags of %.300s", name);
    return endpoint->is_socket ? rk_socket_examine(endpoint, name) : 0;
}

int rk_endpoint_open(struct rk_endpoint *endpoint, const struct rk_address *address,
                     const rk_actor *actor)
{
    int status = address->transport == RK_BY_PATH ? open_path(endpoint, address->name)
                 : address->transport == RK_BY_DESCRIPTOR
                     ? duplicate(endpoint, address)
                     : rk_socket_open(endpoint, address, actor);
    return status || endpoint->unread_pipe ? status : examine(endpoint, address->name);
}

int rk_endpoint_take_peer(struct rk_endpoint *endpoint)
{
    if (!endpoint->unread_pipe)
        return rk_socket_accept(endpoint);
    endpoint->fd = open(endpoint->unread_pipe, O_WRONLY | OPEN_FLAGS);
    if (endpoint->fd >= 0)
        return 0;
    return errno == ENXIO ? -EAGAIN : rk_fail_errno("cannot open the pipe");
}

int rk_endpoint_close_peer(struct rk_endpoint *endpoint)
{
    int fd = endpoint->fd;
    endpoint->fd = -1;
    /* Some file systems report a full disk only now. A reader has nothing to lose. */
    return fd >= 0 && close(fd) && errno != EINTR && endpoint->writes
               ? rk_fail_errno("cannot close it")
               : 0;
}

void rk_endpoint_stop_listening(struct rk_endpoint *endpoint)
{
    rk_socket_file_remove(&endpoint->socket_file);
    if (endpoint->listener >= 0)
        (void)close(endpoint->listener); /* it holds no data */
    endpoint->listener = -1;
}

int rk_endpoint_close(struct rk_endpoint *endpoint)
{
    free(endpoint->unread_pipe);
    endpoint->unread_pipe = NULL;
    rk_endpoint_stop_listening(endpoint);
    return rk_endpoint_close_peer(endpoint);
}
