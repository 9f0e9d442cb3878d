/* A client's side of a link: what a sender or a receiver has in place of a runtime, when that is in
 * another process. Messages go through shared memory. A socket carries wakes both ways, and its end
 * tells each side that the other has gone. */
#ifndef RK_ENDPOINT_ATTACHMENT_H
#define RK_ENDPOINT_ATTACHMENT_H

#include "base/fork.h"
#include "engine/replay_log.h"
#include "graph/client_layout.h"
#include "ring/ring.h"

/* What a client sends through its socket, beside wakes. */
#define RK_PING_BYTE 'p'  /* it asks for a wake */
#define RK_CLOSE_BYTE 'c' /* it is about to hang up, and has not died */

/* What the runtime tells a new client. The descriptors of its memory come with it. */
struct rk_grant {
    struct rk_client_layout layout;
    uint64_t serial;
    uint32_t origin;
    uint32_t ended_shards; /* a receiver's rings that will bring no end, as they have had theirs */
    int64_t spin_ns;
    uint64_t message_size, params_size;
    char actor[RK_NAME_SIZE], message_type[RK_TEXT_SIZE], params_type[RK_TEXT_SIZE];
};

enum { RK_GRANT_MEMORY, RK_GRANT_REPLAY_LOG, RK_GRANT_FDS };

struct rk_attachment {
    struct rk_waiter runtime; /* its descriptor is the socket */
    struct rk_fork_hook fork_hook;
    struct rk_grant grant;
    char runtime_name[RK_NAME_SIZE];
    char *mapping;
    struct rk_ring *rings; /* one for each shard */
    struct rk_replay_log replay_log;
    bool is_polled;    /* so a call that does not wait has to arrange for a wake */
    bool has_hung_up;  /* the runtime has */
    bool has_seen_end; /* a wait has met that or an error, and has let its caller look once more */
};

/* The caller then makes the socket, while forks are held off, and fills in the grant. */
int rk_attachment_make(const char *runtime, struct rk_attachment **made);
int rk_attachment_map(struct rk_attachment *attachment, const int fds[RK_GRANT_FDS]);

/* Tells the runtime, and frees it. */
void rk_attachment_close(struct rk_attachment *attachment);

static inline const struct rk_notice *rk_attachment_notice(const struct rk_attachment *attachment)
{
    return (const struct rk_notice *)attachment->mapping;
}

/* The error that the runtime has posted, or that of its death; or 0. It makes no system call. */
int rk_attachment_check(const struct rk_attachment *attachment);

/* Looks at the socket if the runtime has shown no sign of life for a while. */
void rk_attachment_check_pulse(struct rk_attachment *attachment, int64_t now);

/* Why a wait has to end; or 0, or RK_LOOK_AGAIN. A receiver's `awaits_end`. */
enum { RK_LOOK_AGAIN = 1 };
int rk_attachment_abort_reason(struct rk_attachment *attachment, bool awaits_end, int64_t now);

/* As rk_waiter_reset() and rk_waiter_sleep(). */
void rk_attachment_reset(struct rk_attachment *attachment);
void rk_attachment_sleep(struct rk_attachment *attachment, int64_t timeout_ns);

/* Its socket, which is readable at first. */
int rk_attachment_fd(struct rk_attachment *attachment);

#endif
