/* What passes over a runtime's control socket. It is SOCK_SEQPACKET, so a request comes whole or
 * not at all, and it lies in the stats folder, so sharing that folder is enough to reach it.
 *
 * A caller sends one request. The runtime sends RK_CONTROL_BEGUN, and acts only if that send
 * succeeds; a caller that gives up shuts its socket down and then looks once more. So either the
 * caller knows that the runtime has begun, or the runtime never does. A runtime that hangs up
 * before it has begun has done nothing either, and the caller may ask again. */
#ifndef RK_SUPERVISOR_CONTROL_PROTOCOL_H
#define RK_SUPERVISOR_CONTROL_PROTOCOL_H

#include "endpoint/attachment.h"
#include <rk/base.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define RK_CONTROL_MAGIC "rkctl-1"

enum rk_control_verb {
    RK_CONTROL_PAUSE = 1,
    RK_CONTROL_RESUME,
    RK_CONTROL_MOVE,
    RK_CONTROL_PROFILE,
    RK_CONTROL_DESCRIBE_PORT, /* this and the next take the longer request, and get a grant */
    RK_CONTROL_ATTACH,
    RK_CONTROL_MOVE_TO /* the longer request, with nothing but `devices` */
};

struct rk_control_request {
    char magic[8];
    uint32_t verb;
    uint32_t argument; /* a move's back end, or the profiler's action */
    char actor[RK_NAME_SIZE];
};

struct rk_port_request {
    struct rk_control_request head;
    uint32_t wire_version; /* the two processes share rings, so theirs must be the same */
    uint32_t port;
    uint8_t is_output;
    uint8_t has_barrier;     /* see rk_notifier_prepare_sharing() */
    uint16_t replies_origin; /* these two are from the grant of a sender; or 0 */
    uint32_t has_event_time;
    uint64_t replies_serial;
    uint64_t capacity, type_size;
    union {
        char type[RK_TEXT_SIZE], devices[RK_TEXT_SIZE];
    };
    char name[RK_NAME_SIZE];
};

static inline bool rk_control_is_about_port(uint32_t verb)
{
    return verb == RK_CONTROL_DESCRIBE_PORT || verb == RK_CONTROL_ATTACH;
}

static inline bool rk_control_is_long(uint32_t verb)
{
    return rk_control_is_about_port(verb) || verb == RK_CONTROL_MOVE_TO;
}

enum rk_control_stage { RK_CONTROL_BEGUN = 1, RK_CONTROL_DONE };

struct rk_control_reply {
    uint32_t stage;
    int32_t status;
    char sentence[512];
};

/* The last reply to a port's request, if that succeeds. After an attach, the connection stays open
 * as the client's socket. */
struct rk_port_reply {
    struct rk_control_reply head;
    struct rk_grant grant;
};

/* Room for the descriptors that come with it. */
union rk_grant_rights {
    struct cmsghdr head;
    char bytes[CMSG_SPACE(sizeof(int[RK_GRANT_FDS]))];
};

/* The address of `entry` in the stats folder, which is open as `folder`. */
struct sockaddr_un rk_control_address(int folder, const char *entry);

bool rk_control_is_our_socket(const struct stat *status);

/* Who has the other end of a connection. If that cannot be told, the user is nobody's: -1. */
struct ucred rk_control_peer(int fd);

/* A timeout for poll() that does not end before `deadline`. */
int rk_control_ms_until(int64_t deadline);

#endif
