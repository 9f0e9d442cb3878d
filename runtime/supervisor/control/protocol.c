#include "supervisor/control/protocol.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "stats/stats_folder.h"

struct sockaddr_un rk_control_address(int folder, const char *entry)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    size_t room = sizeof address.sun_path;
    /* An address holds 107 bytes. The second form always fits, but needs /proc. */
    if ((size_t)snprintf(address.sun_path, room, "%s/%s", rk_stats_folder_path(), entry) >= room)
        snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", folder, entry);
    return address;
}

bool rk_control_is_our_socket(const struct stat *status)
{
    return S_ISSOCK(status->st_mode) && status->st_uid == geteuid();
}

struct ucred rk_control_peer(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool is_known = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    return is_known ? peer : (struct ucred){ .uid = (uid_t)-1 };
}

int rk_control_ms_until(int64_t deadline)
{
    if (deadline == RK_FOREVER)
        return -1;
    int64_t left_ns = deadline - rk_now_ns(), ms = left_ns / RK_MS + 1;
    return left_ns <= 0 ? 0 : ms > INT_MAX ? INT_MAX : (int)ms;
}
