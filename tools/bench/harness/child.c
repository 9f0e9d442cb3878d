#include "harness/child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/json.h"

static int to_parent;
static unsigned patience;

void child_is_alive(void)
{
    alarm(patience);
}

void child_hand_over(json_t *result)
{
    if (json_dumpfd(result, to_parent, JSON_COMPACT))
        fail_call("writing a result", errno);
    json_decref(result);
}

static void collect(int from_child, json_t *results, show_fn *show)
{
    json_t *result;
    while ((result = json_loadfd(from_child, JSON_DISABLE_EOF_CHECK, NULL))) {
        append(results, result);
        if (show)
            show(result);
    }
}

static int await_child(pid_t child, const char *name)
{
    int status;
    if (waitpid(child, &status, 0) < 0)
        fail_call("waitpid", errno);
    if (WIFEXITED(status) && (!WEXITSTATUS(status) || WEXITSTATUS(status) == EXIT_SKIPPED))
        return WEXITSTATUS(status);
    if (WIFEXITED(status))
        fprintf(stderr, "rk-bench: %s failed\n", name);
    else if (WTERMSIG(status) == SIGALRM)
        fprintf(stderr, "rk-bench: %s failed: a round took over %u s\n", name, patience);
    else
        fprintf(stderr, "rk-bench: %s failed: %s\n", name, strsignal(WTERMSIG(status)));
    return EXIT_FAILURE;
}

int run_in_child(const char *name, void (*run)(void), unsigned patience_s, json_t *results,
                 show_fn *show)
{
    int ends[2];
    if (fflush(stdout))
        fail_call("writing the report", errno);
    if (pipe(ends))
        fail_call("pipe", errno);
    patience = patience_s;
    pid_t child = fork();
    if (child < 0)
        fail_call("fork", errno);
    if (close(ends[child ? 1 : 0]))
        fail_call("close", errno);
    if (!child) {
        const struct sigaction action = { .sa_handler = fail_by_signal };
        if (sigaction(SIGALRM, &action, NULL) || sigaction(SIGTERM, &action, NULL))
            fail_call("sigaction", errno);
        if (prctl(PR_SET_PDEATHSIG, SIGTERM))
            fail_call("prctl", errno);
        to_parent = ends[1];
        child_is_alive();
        run();
        exit(EXIT_SUCCESS);
    }
    collect(ends[0], results, show);
    if (close(ends[0]))
        fail_call("close", errno);
    return await_child(child, name);
}
