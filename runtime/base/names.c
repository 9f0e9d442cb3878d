/* The names of the library's version and of its enumerations. */
#include <rk/events.h>
#include <rk/monitor.h>
#include <rk/stats.h>

#define TEXT(number) #number
#define VERSION(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)
#define NAME_IN(names, value) \
    ((size_t)(value) < sizeof(names) / sizeof *(names) ? (names)[value] : "unknown")

const char *rk_version(void)
{
    return VERSION(RK_VERSION_MAJOR, RK_VERSION_MINOR, RK_VERSION_PATCH);
}

const char *rk_event_kind_name(rk_event_kind kind)
{
    static const char *const names[] = { "fallback", "restart", "stall", "move",   "failure",
                                         "loss",     "stream",  "peer",  "client", "snapshot" };
    return NAME_IN(names, kind);
}

const char *rk_state_name(rk_state state)
{
    static const char *const names[] = { "running", "stalled", "degraded", "dead" };
    return NAME_IN(names, state);
}

const char *rk_actor_state_name(rk_actor_state state)
{
    static const char *const names[] = { "running", "stalled", "paused",
                                         "ended",   "failed",  "restarting" };
    return NAME_IN(names, state);
}

const char *rk_kernel_status_name(rk_kernel_status status)
{
    static const char *const names[] = { "pending", "running", "completed", "failed" };
    return NAME_IN(names, status);
}

const char *rk_throttle_name(rk_throttle throttle)
{
    static const char *const names[] = { "unknown",
                                         "none",
                                         "thermal",
                                         "power",
                                         "application clocks",
                                         "software power cap",
                                         "hardware slowdown",
                                         "sync boost",
                                         "display clocks",
                                         "board limit",
                                         "reliability",
                                         "other" };
    return NAME_IN(names, throttle);
}
