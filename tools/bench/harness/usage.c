#include "harness/usage.h"

#include <errno.h>
#include <rk/rk.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "harness/fail.h"

/* smaps counts pages, where statm only estimates. */
double resident_mib(void)
{
    char line[512];
    double kib = 0;
    FILE *file = fopen("/proc/self/smaps", "re");
    if (!file)
        fail_call("opening /proc/self/smaps", errno);
    while (fgets(line, sizeof line, file))
        if (!strncmp(line, "Rss:", 4))
            kib += strtod(line + 4, NULL);
    if (ferror(file) || fclose(file))
        fail_call("reading /proc/self/smaps", errno);
    return kib / 1024;
}

/* Of all threads together. */
static int64_t cpu_time_ns(void)
{
    struct timespec time;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time))
        fail_call("clock_gettime", errno);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

double load_while_sleeping(int64_t ns)
{
    struct timespec rest = { ns / 1000000000, ns % 1000000000 };
    int64_t began = rk_now_ns(), used = cpu_time_ns();
    while (nanosleep(&rest, &rest))
        if (errno != EINTR)
            fail_call("nanosleep", errno);
    return 100 * (double)(cpu_time_ns() - used) / (double)(rk_now_ns() - began);
}
