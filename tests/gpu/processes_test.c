/* Forking and exiting, which a test's own process cannot do. */
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/numbers.h"

static char name[RK_NAME_SIZE];

static void run_subject(const char *mode)
{
    char self[PATH_MAX] = "", path[PATH_MAX + 16];
    int status;
    pid_t subject;
    cr_assert_gt(readlink("/proc/self/exe", self, sizeof self - 1), 0);
    snprintf(path, sizeof path, "%s-subject", self);
    snprintf(name, sizeof name, "gpu-subject-%d", getpid());
    MUST_EQUAL(posix_spawn(&subject, path, NULL, NULL, (char *[]){ path, (char *)mode, name, NULL },
                           environ),
               0);
    MUST_EQUAL(waitpid(subject, &status, 0), subject);
    MUST_EQUAL(status, 0);
}

Test(processes, a_forked_child_gets_clear_errors_and_leaves_its_parent_alone)
{
    run_subject("fork");
}

Test(processes, exit_without_closing_frees_the_gpu_and_the_name)
{
    run_subject("exit");
    struct rig rig =
        open_rig(&number_module, "recount", &(struct rig_opts){ .runtime.name = name });
    echo_numbers(&rig, 0, 3);
    finish_rig(&rig);
}
