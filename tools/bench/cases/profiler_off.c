/* What tiles cost while the profiler is off. callgrind counts the instructions of one job, within
 * its handler alone, in a build with the tiles and in one with -DRK_NO_PROFILER. */
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rk/workloads/jobs.h>

#include "cases/cases.h"
#include "harness/build_folder.h"
#include "harness/contest.h"
#include "harness/fail.h"

enum { WITH_TILES, WITHOUT };
#define ELEMENTS "262144"

static char programs[2][PATH_MAX];
static const char *workload;

/* Returns false if there is no such program. */
static bool run(const char *const *arguments)
{
    pid_t child;
    int status,
        code = posix_spawnp(&child, *arguments, NULL, NULL, (char *const *)arguments, environ);
    if (code == ENOENT)
        return false;
    if (code || waitpid(child, &status, 0) < 0)
        fail_call(*arguments, code ? code : errno);
    if (status)
        fail("%s failed", *arguments);
    return true;
}

static void play(int variant, double *figures)
{
    char option[64], line[256];
    int descriptor = memfd_create("callgrind", 0);
    FILE *counts = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!counts)
        fail_call("memfd_create", errno);
    snprintf(option, sizeof option, "--callgrind-out-file=/proc/self/fd/%d", descriptor);
    run((const char *[]){ "valgrind", "--quiet", "--tool=callgrind",
                          "--toggle-collect=*_rk_batch_*", option, programs[variant], workload,
                          ELEMENTS, NULL });
    while (fgets(line, sizeof line, counts))
        if (!strncmp(line, "summary:", strlen("summary:")))
            figures[0] = strtod(line + strlen("summary:"), NULL) / 1e3;
    if (fclose(counts) || figures[0] <= 0)
        fail("callgrind counted no instruction of the handler");
}

void profiler_off_case(void)
{
    const char *needs = "valgrind, and a build without sanitizers";
    bool able = find_in_build(programs[WITH_TILES], "bench", "profiler-job") &&
                find_in_build(programs[WITHOUT], "bench", "profiler-job-bare") &&
                run((const char *[]){ "valgrind", "--quiet", "--tool=none", "true", NULL });
    /* gemm's tiles are calls of the library, with no code of its own to slow down. */
    for (rk_workload at = settings.quick ? RK_REDUCTION : RK_CONV2D; at < RK_WORKLOADS; at++) {
        char name[RK_NAME_SIZE];
        workload = rk_workload_name(at);
        snprintf(name, sizeof name, "profiler-off-%s", workload);
        hold_contest(&(struct contest){
            .name = name,
            .title = "a handler's instructions for a job of " ELEMENTS " elements",
            .rounds = 1,
            .measures = { { "instructions", "thousand" } },
            .contenders = {
                [WITH_TILES] = { "rk, profiler off", able ? play : NULL, WITH_TILES, needs },
                [WITHOUT] = { "rk, RK_NO_PROFILER", able ? play : NULL, WITHOUT, needs },
            },
            .targets = { { WITH_TILES, 0, PEER(WITHOUT), .most = 1.01 } },
        });
    }
}
