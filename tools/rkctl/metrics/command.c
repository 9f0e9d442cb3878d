/* rkctl metrics: its arguments and its exit code. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <time.h>

#include "commands.h"
#include "serve.h"
#include "text.h"

/* Utilisation is measured between two polls, and a slow driver's answer comes a poll late. */
enum { ONCE_POLLS = 2, ONCE_POLL_NS = 125000000, SERVED_POLL_NS = 1000000000 };

/* Runtimes are worth showing without the devices, so this may give NULL. */
static rk_monitor *open_monitor(int64_t poll_ns)
{
    rk_monitor_opts opts = { .size = sizeof opts, .poll_ns = poll_ns, .history = 1 };
    rk_monitor *monitor;
    if (rk_monitor_open(&opts, &monitor) == 0)
        return monitor;
    complain("there are no device readings: %s", rk_last_error());
    return NULL;
}

static void print_once(const struct scraper *scraper)
{
    for (int poll = 0; scraper->monitor && poll < ONCE_POLLS; poll++) {
        nanosleep(&(struct timespec){ .tv_nsec = ONCE_POLL_NS }, NULL);
        (void)rk_monitor_poll(scraper->monitor); /* what it could not read is unknown */
    }
    if (scraper->monitor && rk_monitor_devices(scraper->monitor) > 1 &&
        *rk_monitor_note(scraper->monitor))
        complain("%s", rk_monitor_note(scraper->monitor));
    char *page = scrape(scraper);
    fputs(page, stdout);
    free(page);
}

static int show(const char *name, const struct addrinfo *address)
{
    rk_stats *stats = NULL;
    int status = name ? rk_stats_read(name, &stats) : 0;
    rk_stats_free(stats);
    if (status == -EINVAL) {
        complain("%s", rk_last_error());
        return RKCTL_USAGE;
    }
    struct scraper scraper = { .name = name,
                               .monitor = open_monitor(address ? SERVED_POLL_NS : ONCE_POLL_NS),
                               .complains = !address };
    int code = status == -ENOENT ? RKCTL_NONE_FOUND : RKCTL_OK;
    if (address)
        code = serve(address, &scraper);
    else
        print_once(&scraper);
    rk_monitor_close(scraper.monitor);
    return code;
}

static int run(int count, char **arguments)
{
    static const struct option options[] = { { "listen", required_argument, NULL, 'l' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    const char *where = NULL;
    for (int option; (option = getopt_long(count, arguments, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return command_help(&metrics_command);
        if (option == ':')
            return command_misused(&metrics_command, "a value is missing after",
                                   arguments[optind - 1]);
        if (option != 'l')
            return command_bad_option(&metrics_command, arguments);
        where = optarg;
    }
    if (count - optind > 1)
        return command_misused(&metrics_command, "unexpected argument", arguments[optind + 1]);
    struct addrinfo *address = where ? parse_listen_address(where) : NULL;
    if (where && !address)
        return command_misused(&metrics_command,
                               "--listen takes PORT, IPV4:PORT or [IPV6]:PORT, with a port of 0 "
                               "to 65535, not",
                               where);
    int code = show(arguments[optind], address);
    if (address)
        freeaddrinfo(address);
    return code;
}

const struct command metrics_command = {
    .name = "metrics",
    .arguments = "[NAME] [--listen [ADDR:]PORT]",
    .purpose = "Print or serve metrics for Prometheus",
    .details = "  NAME                   only this runtime\n"
               "  --listen [ADDR:]PORT   serve /metrics until Ctrl-C, and print its URL. ADDR is\n"
               "                         127.0.0.1 by default; put IPv6 in brackets, as in\n"
               "                         [::1]:9464. Port 0 takes a free one.\n\n"
               "A dead or unreadable runtime shows in rk_runtime_up, and is no error.\n"
               "Exit code: 0 done, 1 cannot listen or write, 2 usage, 3 no such runtime.\n",
    .run = run,
};
