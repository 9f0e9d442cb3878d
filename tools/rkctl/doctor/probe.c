/* rkctl probe CHECK DEVICE: the doctor's child process. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "checks.h"
#include "commands.h"
#include "finding.h"

enum { ORPHAN_GRACE_S = 10 };

static int run(int count, char **arguments)
{
    const struct check *check = count == 3 ? check_named(arguments[1]) : NULL;
    if (!check)
        return command_misused(&probe_command, "no such check", count > 1 ? arguments[1] : "");
    /* It ends with the doctor, or by its own alarm if the doctor had gone already. A core file of a
     * process that maps a GPU is huge. Neither call is essential. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    alarm((unsigned)check->limit_s + ORPHAN_GRACE_S);

    announce_step("its start");
    const char *slash = strchr(check->name, '/');
    check->run(slash ? slash + 1 : "", (int)strtol(arguments[2], NULL, 10));
    return RKCTL_OK;
}

static const struct parameter parameters[] = {
    { .value = "CHECK", "the check to run" },
    { .value = "DEVICE", "the GPU's number" },
    { 0 },
};

const struct command probe_command = { .name = "probe", .parameters = parameters, .run = run };
