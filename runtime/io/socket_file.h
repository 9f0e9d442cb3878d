/* The file of a Unix socket that a source or a sink listens on. */
#ifndef RK_IO_SOCKET_FILE_H
#define RK_IO_SOCKET_FILE_H

#include <sys/types.h>
#include <sys/un.h>

/* Zeroed, it stands for no file. */
struct rk_socket_file {
    char *path; /* in full, as the program may change its folder */
    dev_t device;
    ino_t inode;
};

/* Binds `fd`, in place of a socket that a dead process has left behind.
 * -EADDRINUSE: a live socket, or a file of another kind, is there. */
int rk_socket_file_make(struct rk_socket_file *file, int fd, const struct sockaddr_un *place);

/* Leaves the path alone if it leads to another file by now. It may be repeated. */
void rk_socket_file_remove(struct rk_socket_file *file);

#endif
