/* rkctl health: one line and an exit code, for readiness probes. */
#include <errno.h>
#include <rk/stats.h>
#include <stdbool.h>

#include "command_line.h"
#include "text.h"

static int probe(const char *name, bool needs_gpu)
{
    rk_stats *stats;
    rk_runtime_stats runtime = { .size = sizeof runtime };
    int status = rk_stats_read(name, &stats);
    if (status == 0)
        status = rk_stats_runtime(stats, &runtime);
    rk_stats_free(stats);
    if (status) {
        complain("%s", rk_last_error());
        return status == -ENOENT   ? RKCTL_NONE_FOUND
               : status == -EINVAL ? RKCTL_USAGE
                                   : RKCTL_PROBLEM;
    }
    bool ready = runtime.ready;
    const char *reason = runtime.reason;
    if (ready && needs_gpu &&
        (runtime.backend == RK_BACKEND_SIMD || runtime.state == RK_DEGRADED)) {
        ready = false;
        reason = runtime.fallback[0] ? runtime.fallback : "it was opened without a GPU";
    }
    print_line("%s: %s, %s%s%s", name, ready ? "ready" : "not ready", rk_state_name(runtime.state),
               *reason ? ": " : "", reason);
    return ready ? RKCTL_OK : RKCTL_PROBLEM;
}

static int run(int count, char **arguments)
{
    struct command_line line = { &health_command, count, arguments };
    bool needs_gpu = false;
    while (command_line_next(&line))
        needs_gpu = true;
    return line.operands ? probe(line.operands[0], needs_gpu) : line.code;
}

static const struct parameter parameters[] = {
    { RUNTIME_OPERAND },
    { "gpu", 'g', .help = "a runtime that runs without its GPU is not ready" },
    { 0 },
};

const struct command health_command = {
    .name = "health",
    .purpose = "Say whether a runtime is ready for work, and why not",
    .parameters = parameters,
    .exit_codes = "0 ready, 1 not ready or an unreadable file, 2 usage, 3 no such runtime.",
    .run = run,
};
