/* The connections to a control socket: whose request comes next, and who makes room for another.
 * Both go by process, so that one process gains nothing by connecting many times. */
#ifndef RK_SUPERVISOR_CONTROL_CALLERS_H
#define RK_SUPERVISOR_CONTROL_CALLERS_H

#include <sys/types.h>

#include "supervisor/control/protocol.h"

/* One place is kept free, so that a new caller is always let in. */
enum { RK_CONTROL_PLACES = 33 };

enum rk_caller_state { RK_CALLER_SILENT, RK_CALLER_WAITING, RK_CALLER_SERVED };

struct rk_caller {
    int fd; /* -1 in a free place; it changes only while forks are held off */
    enum rk_caller_state state;
    pid_t process;
    int64_t came_at, queued_at;
    struct rk_port_request request; /* or only its head */
};

/* The first three give NULL if there is no such place or caller. */
struct rk_caller *rk_callers_free_place(struct rk_caller callers[RK_CONTROL_PLACES]);
struct rk_caller *rk_callers_next(struct rk_caller callers[RK_CONTROL_PLACES]);

/* The caller to dismiss, if no place is free. It is never the one that is being served. */
struct rk_caller *rk_callers_surplus(struct rk_caller callers[RK_CONTROL_PLACES]);

/* Puts the requests of a process that has had its turn behind all others. */
void rk_callers_requeue(struct rk_caller callers[RK_CONTROL_PLACES], pid_t process);

#endif
