#include "supervisor/control/callers.h"

struct rk_caller *rk_callers_free_place(struct rk_caller callers[RK_CONTROL_PLACES])
{
    for (int at = 0; at < RK_CONTROL_PLACES; at++)
        if (callers[at].fd < 0)
            return &callers[at];
    return NULL;
}

static bool is_ahead(const struct rk_caller *one, const struct rk_caller *other)
{
    return one->queued_at != other->queued_at ? one->queued_at < other->queued_at
                                              : one->came_at < other->came_at;
}

struct rk_caller *rk_callers_next(struct rk_caller callers[RK_CONTROL_PLACES])
{
    struct rk_caller *next = NULL;
    for (struct rk_caller *each = callers; each < callers + RK_CONTROL_PLACES; each++)
        if (each->fd >= 0 && each->state == RK_CALLER_WAITING && (!next || is_ahead(each, next)))
            next = each;
    return next;
}

static int places_of(const struct rk_caller callers[RK_CONTROL_PLACES], pid_t process)
{
    int count = 0;
    for (int at = 0; at < RK_CONTROL_PLACES; at++)
        count += callers[at].process == process;
    return count;
}

/* The process with the most places gives one up: that of the caller that has been silent for
 * longest, or else that of its newest request. */
static bool leaves_sooner(const struct rk_caller callers[RK_CONTROL_PLACES],
                          const struct rk_caller *one, const struct rk_caller *other)
{
    int more = places_of(callers, one->process) - places_of(callers, other->process);
    if (more)
        return more > 0;
    if (one->state != other->state)
        return one->state == RK_CALLER_SILENT;
    return one->state == RK_CALLER_SILENT ? one->came_at < other->came_at
                                          : one->came_at > other->came_at;
}

struct rk_caller *rk_callers_surplus(struct rk_caller callers[RK_CONTROL_PLACES])
{
    struct rk_caller *surplus = NULL;
    if (rk_callers_free_place(callers))
        return NULL;
    for (struct rk_caller *each = callers; each < callers + RK_CONTROL_PLACES; each++)
        if (each->state != RK_CALLER_SERVED && (!surplus || leaves_sooner(callers, each, surplus)))
            surplus = each;
    return surplus;
}

void rk_callers_requeue(struct rk_caller callers[RK_CONTROL_PLACES], pid_t process)
{
    int64_t now = rk_now_ns();
    for (int at = 0; at < RK_CONTROL_PLACES; at++)
        if (callers[at].process == process)
            callers[at].queued_at = now;
}
