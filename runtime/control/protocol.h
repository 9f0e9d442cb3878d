/* What passes over a runtime's control socket. It is SOCK_SEQPACKET, so a request comes whole or
 * not at all, and it lies in the stats folder, so sharing that folder is enough to reach it.
 *
 * A caller sends one request. The runtime sends RK_CONTROL_BEGUN, and acts only if that send
 * succeeds; a caller that gives up shuts its socket down and then looks once more. So either the
 * caller knows that the runtime has begun, or the runtime never does. */
#ifndef RK_CONTROL_PROTOCOL_H
#define RK_CONTROL_PROTOCOL_H

#include <rk/base.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/un.h>

#define RK_CONTROL_MAGIC "rkctl-1"

enum rk_control_verb {
    RK_CONTROL_PAUSE = 1,
    RK_CONTROL_RESUME,
    RK_CONTROL_MOVE,
    RK_CONTROL_PROFILE
};

struct rk_control_request {
    char magic[8];
    uint32_t verb;
    uint32_t argument; /* a move's back end, or the profiler's action */
    char actor[RK_NAME_SIZE];
};

enum rk_control_stage { RK_CONTROL_BEGUN = 1, RK_CONTROL_DONE };

struct rk_control_reply {
    uint32_t stage;
    int32_t status;
    char sentence[512];
};

/* The address of `entry` in the stats folder, which is open as `folder`. */
struct sockaddr_un rk_control_address(int folder, const char *entry);

bool rk_control_is_our_socket(const struct stat *status);

/* Whether the other end of a connection belongs to `user`. */
bool rk_control_peer_is(int fd, uid_t user);

/* A timeout for poll() that does not end before `deadline`. */
int rk_control_ms_until(int64_t deadline);

#endif
