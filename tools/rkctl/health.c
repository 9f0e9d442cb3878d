/* rkctl health: one line and an exit code, for readiness probes. */
#include <errno.h>
#include <getopt.h>
#include <rk/stats.h>
#include <stdbool.h>

#include "commands.h"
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
    if (ready && needs_gpu && runtime.backend != RK_BACKEND_CUDA) {
        ready = false;
        reason = runtime.fallback[0] ? runtime.fallback : "it was opened without a GPU";
    }
    print_line("%s: %s, %s%s%s", name, ready ? "ready" : "not ready", rk_state_name(runtime.state),
               *reason ? ": " : "", reason);
    return ready ? RKCTL_OK : RKCTL_PROBLEM;
}

static int run(int count, char **arguments)
{
    static const struct option options[] = { { "gpu", no_argument, NULL, 'g' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    bool needs_gpu = false;
    for (int option; (option = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (option == 'h')
            return command_help(&health_command);
        if (option != 'g')
            return command_bad_option(&health_command, arguments);
        needs_gpu = true;
    }
    const int code = command_check_one_argument(&health_command, count, arguments);
    return code ? code : probe(arguments[optind], needs_gpu);
}

const struct command health_command = {
    .name = "health",
    .arguments = "NAME [--gpu]",
    .purpose = "Say whether a runtime is ready for work, and why not",
    .details =
        "  --gpu   a runtime that runs without its GPU is not ready\n\n"
        "Exit code: 0 ready, 1 not ready or an unreadable file, 2 usage, 3 no such runtime.\n",
    .run = run,
};
