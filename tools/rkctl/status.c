/* rkctl status: its arguments and its exit code. */
#include "status.h"

#include <errno.h>
#include <stdbool.h>

#include "command_line.h"
#include "text.h"

/* A runtime that has replaced its failed actors is ready again. */
static bool has_failed_actor(const struct surveyed *found)
{
    for (size_t at = 0; !found->runtime.ready && at < found->runtime.actors; at++)
        if (found->actors[at].state == RK_ACTOR_FAILED)
            return true;
    return false;
}

static int judge(const struct survey *survey, const char *name)
{
    if (survey->count == 0) {
        if (name)
            complain("this user has no runtime named '%s'", name);
        else
            complain("this user has no runtimes");
        return RKCTL_NONE_FOUND;
    }
    int code = RKCTL_OK;
    for (size_t at = 0; at < survey->count; at++) {
        const struct surveyed *found = &survey->runtimes[at];
        if (found->error)
            complain("%s", found->error);
        if (found->error || found->runtime.state != RK_RUNNING || has_failed_actor(found))
            code = RKCTL_PROBLEM;
    }
    return code;
}

static int show(const char *name, bool as_json)
{
    struct survey survey;
    int status = survey_take(&survey, name), code;
    if (status) {
        complain("%s", rk_last_error());
        code = status == -EINVAL ? RKCTL_USAGE : RKCTL_PROBLEM;
    } else {
        (as_json ? status_print_json : status_print_table)(&survey);
        fflush(stdout); /* complaints come after it; main() looks for write errors */
        code = judge(&survey, name);
    }
    survey_free(&survey);
    return code;
}

static int run(int count, char **arguments)
{
    struct command_line line = { &status_command, count, arguments };
    bool as_json = false;
    while (command_line_next(&line))
        as_json = true;
    return line.operands ? show(line.operands[0], as_json) : line.code;
}

static const struct parameter parameters[] = {
    { .value = "NAME", "only this runtime", .is_optional = true },
    { "json", 'j', .help = "every figure, for scripts" },
    { 0 },
};

const struct command status_command = {
    .name = "status",
    .purpose = "Show this user's runtimes, live or dead, and their actors",
    .parameters = parameters,
    .details = "IN and OUT are queue depths. P50, P99 and MAX are from send to receive.",
    .exit_codes = "0 all running, 1 any other state, a failed actor or an unreadable file, 2 "
                  "usage, 3 none found.",
    .run = run,
};
