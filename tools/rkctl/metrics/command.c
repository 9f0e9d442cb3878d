/* rkctl metrics: its arguments and its exit code. */
#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "command_line.h"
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
    struct command_line line = { &metrics_command, count, arguments };
    const char *where = NULL;
    while (command_line_next(&line))
        where = line.value;
    if (!line.operands)
        return line.code;
    struct addrinfo *address = where ? parse_listen_address(where) : NULL;
    if (where && !address)
        return command_misused(&metrics_command,
                               "--listen takes PORT, IPV4:PORT or [IPV6]:PORT, with a port of 0 "
                               "to 65535, not",
                               where);
    int code = show(line.operands[0], address);
    if (address)
        freeaddrinfo(address);
    return code;
}

static const struct parameter parameters[] = {
    { .value = "NAME", "only this runtime", .is_optional = true },
    { "listen", 'l', "[ADDR:]PORT",
      "serve /metrics until Ctrl-C, and print its URL. ADDR is 127.0.0.1 by default; put IPv6 in "
      "brackets, as in [::1]:9464. Port 0 takes a free one." },
    { 0 },
};

const struct command metrics_command = {
    .name = "metrics",
    .purpose = "Print or serve metrics for Prometheus",
    .parameters = parameters,
    .details = "A dead or unreadable runtime shows in rk_runtime_up, and is no error.",
    .exit_codes = "0 done, 1 cannot listen or write, 2 usage, 3 no such runtime.",
    .run = run,
};
