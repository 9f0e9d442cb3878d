/* rkctl status: its arguments and its exit code. */
#include "status.h"

#include <errno.h>
#include <getopt.h>
#include <stdbool.h>

#include "commands.h"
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
    static const struct option options[] = { { "json", no_argument, NULL, 'j' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    bool as_json = false;
    for (int option; (option = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (option == 'h')
            return command_help(&status_command);
        if (option != 'j')
            return command_bad_option(&status_command, arguments);
        as_json = true;
    }
    if (count - optind > 1)
        return command_misused(&status_command, "unexpected argument", arguments[optind + 1]);
    return show(arguments[optind], as_json);
}

const struct command status_command = {
    .name = "status",
    .arguments = "[NAME] [--json]",
    .purpose = "Show this user's runtimes, live or dead, and their actors",
    .details = "  NAME     only this runtime\n"
               "  --json   every figure, for scripts\n\n"
               "IN and OUT are queue depths. P50, P99 and MAX are from send to receive.\n"
               "Exit code: 0 all running, 1 any other state, a failed actor or an unreadable\n"
               "file, 2 usage, 3 none found.\n",
    .run = run,
};
