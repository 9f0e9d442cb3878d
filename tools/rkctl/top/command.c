/* rkctl top: its arguments. */
#include <errno.h>
#include <getopt.h>
#include <rk/stats.h>
#include <stdlib.h>

#include "commands.h"
#include "text.h"
#include "top/top.h"

/* 0 if it is not a refresh. */
static int64_t parse_refresh(const char *text)
{
    char *end;
    long ms = strtol(text, &end, 10);
    return !*end && ms >= TOP_SHORTEST_REFRESH_MS && ms <= TOP_LONGEST_REFRESH_MS ? ms * RK_MS : 0;
}

/* It would wait for ever for a runtime of any other name. */
static bool is_possible_name(const char *name)
{
    rk_stats *file;
    int status = rk_stats_read(name, &file);
    if (status == 0)
        rk_stats_free(file);
    return status != -EINVAL;
}

static int run(int count, char **arguments)
{
    static const struct option options[] = { { "refresh", required_argument, NULL, 'r' },
                                             { "show-fps", no_argument, NULL, 'f' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    struct top_opts opts = { 0 };
    for (int option; (option = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (option == 'h')
            return command_help(&top_command);
        if (option == 'f')
            opts.show_fps = true;
        else if (option != 'r')
            return command_bad_option(&top_command, arguments);
        else if ((opts.refresh_ns = parse_refresh(optarg)) == 0)
            return command_misused(&top_command, "the refresh is 10 to 60000 ms, not", optarg);
    }
    if (count - optind > 1)
        return command_misused(&top_command, "unexpected argument", arguments[optind + 1]);
    opts.runtime = arguments[optind];
    if (opts.runtime && !is_possible_name(opts.runtime)) {
        complain("%s", rk_last_error());
        return RKCTL_USAGE;
    }
    if (!top_has_terminal()) {
        complain("'rkctl status' prints the figures as text or JSON");
        return RKCTL_PROBLEM;
    }
    return top_run(&opts);
}

const struct command top_command = {
    .name = "top",
    .arguments = "[NAME] [--refresh MS] [--show-fps]",
    .purpose = "Watch a runtime's graph, bottleneck, latencies and devices on one screen",
    .details = "  NAME           only this runtime, which may start later\n"
               "  --refresh MS   time between frames, from 10 to 60000; default 100\n"
               "  --show-fps     show frames a second, and the time that one takes\n\n"
               "On the screen, ? lists the keys and q quits. NO_COLOR turns colours off.\n"
               "Exit code: 0 after q or a signal, 1 no terminal, 2 usage.\n",
    .run = run,
};
