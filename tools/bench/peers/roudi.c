#include "peers/roudi.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/fail.h"

/* One pool of small chunks. The default pools take 150 MB, and small messages use one of them. */
static const char config[] = "[general]\nversion = 1\n"
                             "[[segment]]\n"
                             "[[segment.mempool]]\nsize = 128\ncount = 1024\n";

static pid_t roudi;
static FILE *roudi_output;

/* SIGTERM lets it remove its shared memory, even if the case fails. */
__attribute__((noreturn)) static void become_roudi(int config_fd, int output_fd)
{
    if (!prctl(PR_SET_PDEATHSIG, SIGTERM) && dup2(config_fd, STDIN_FILENO) >= 0 &&
        dup2(output_fd, STDOUT_FILENO) >= 0 && dup2(output_fd, STDERR_FILENO) >= 0 &&
        signal(SIGPIPE, SIG_IGN) != SIG_ERR)
        execlp("iox-roudi", "iox-roudi", "--config-file", "/proc/self/fd/0", "--log-level", "off",
               (char *)NULL);
    _exit(127);
}

bool start_roudi(void)
{
    int output[2], config_fd = memfd_create("roudi.toml", MFD_CLOEXEC);
    if (config_fd < 0 || write(config_fd, config, strlen(config)) < 0 || pipe2(output, O_CLOEXEC) ||
        !(roudi_output = fdopen(output[0], "r")) || (roudi = fork()) < 0)
        fail_call("starting iox-roudi", errno);
    if (!roudi)
        become_roudi(config_fd, output[1]);
    close(config_fd);
    close(output[1]);
    for (char line[256]; fgets(line, sizeof line, roudi_output);)
        if (strstr(line, "RouDi is ready for clients"))
            return true;
    end_roudi();
    return false;
}

void end_roudi(void)
{
    if (kill(roudi, SIGTERM) || TEMP_FAILURE_RETRY(waitpid(roudi, NULL, 0)) < 0)
        fail_call("ending iox-roudi", errno);
    fclose(roudi_output);
}
