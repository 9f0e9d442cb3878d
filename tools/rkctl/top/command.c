/* rkctl top: its arguments. */
#include <errno.h>
#include <rk/stats.h>
#include <stdlib.h>

#include "command_line.h"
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
    struct command_line line = { &top_command, count, arguments };
    struct top_opts opts = { 0 };
    for (int key; (key = command_line_next(&line));) {
        if (key == 'f')
            opts.show_fps = true;
        else if ((opts.refresh_ns = parse_refresh(line.value)) == 0)
            return command_misused(&top_command, "the refresh is 10 to 60000 ms, not", line.value);
    }
    if (!line.operands)
        return line.code;
    opts.runtime = line.operands[0];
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

static const struct parameter parameters[] = {
    { .value = "NAME", "only this runtime, which may start later", .is_optional = true },
    { "refresh", 'r', "MS", "time between frames, from 10 to 60000; default 100" },
    { "show-fps", 'f', .help = "show frames a second, and the time that one takes" },
    { 0 },
};

const struct command top_command = {
    .name = "top",
    .purpose = "Watch a runtime's graph, bottleneck, latencies and devices on one screen",
    .parameters = parameters,
    .details = "On the screen, ? lists the keys and q quits. NO_COLOR turns colours off.",
    .exit_codes = "0 after q or a signal, 1 no terminal, 2 usage.",
    .run = run,
};
