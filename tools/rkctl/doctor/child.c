#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <rk/base.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "text.h"

enum { POLL_US = CHILD_POLL_NS / 1000, DYING_S = 5, FINDINGS_READ = 1 << 15, OUTPUT_SHOWN = 400 };

/* Above the descriptors that the child gets, so that handing those over cannot clobber it. */
static int memory_file(void)
{
    int low = memfd_create("rkctl-doctor", MFD_CLOEXEC);
    if (low < 0)
        return -1;
    int high = fcntl(low, F_DUPFD_CLOEXEC, FINDINGS_FD + 1);
    close(low);
    return high;
}

static int spawn(struct child *child, char **arguments)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_adddup2(&actions, child->output, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, child->output, STDERR_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, child->findings, FINDINGS_FD);
    if (!error)
        error = posix_spawn(&child->pid, "/proc/self/exe", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

struct child child_start(const char *check, int device)
{
    char ordinal[16];
    snprintf(ordinal, sizeof ordinal, "%d", device);
    char *arguments[] = { "rkctl", "probe", (char *)check, ordinal, NULL };
    struct child child = { .findings = memory_file(), .output = memory_file() };
    child.start_error = child.findings < 0 || child.output < 0 ? errno : spawn(&child, arguments);
    if (child.start_error)
        child.pid = 0;
    return child;
}

static bool has_ended(struct child *child)
{
    if (child->pid && waitpid(child->pid, &child->status, WNOHANG) != 0)
        child->pid = 0;
    return child->pid == 0;
}

/* Reads the end of a file as a string. */
static void read_tail(int fd, char *text, size_t capacity)
{
    struct stat file;
    ssize_t length = 0;
    if (fstat(fd, &file) == 0) {
        off_t start = file.st_size - (off_t)capacity + 1;
        length = pread(fd, text, capacity - 1, start > 0 ? start : 0);
    }
    text[length > 0 ? length : 0] = '\0';
}

/* The last line of the child's that is a finding (an object) or a step (a string), or NULL. */
static json_t *last_sent(const struct child *child, json_type type)
{
    static char text[FINDINGS_READ];
    json_t *last = NULL;
    read_tail(child->findings, text, sizeof text);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        json_t *value = json_loads(line, JSON_DECODE_ANY, NULL);
        bool wanted = value && json_typeof(value) == type;
        json_decref(wanted ? last : value);
        if (wanted)
            last = value;
    }
    return last;
}

bool child_await_end(struct child *child, int64_t deadline_ns)
{
    while (!has_ended(child)) {
        if (rk_now_ns() >= deadline_ns)
            return false;
        usleep(POLL_US);
    }
    return true;
}

bool child_await_finding(struct child *child, int64_t deadline_ns)
{
    for (;; usleep(POLL_US)) {
        bool over = has_ended(child) || rk_now_ns() >= deadline_ns;
        json_t *finding = last_sent(child, JSON_OBJECT);
        bool found = finding != NULL;
        json_decref(finding);
        if (found || over)
            return found;
    }
}

bool child_kill(struct child *child)
{
    return has_ended(child) || (kill(child->pid, SIGKILL) == 0 &&
                                child_await_end(child, rk_now_ns() + DYING_S * NS_PER_S));
}

static json_t *explain_silence(const struct child *child, bool overran)
{
    if (child->start_error)
        return finding_new(VERDICT_PROBLEM, NULL,
                           "mount /proc, and see that this user may start more processes",
                           "the check could not be started: %s", strerror(child->start_error));
    char how[96], output[OUTPUT_SHOWN];
    if (overran)
        snprintf(how, sizeof how, "ran out of time%s", child->pid ? " and outlived SIGKILL" : "");
    else if (WIFSIGNALED(child->status))
        snprintf(how, sizeof how, "was ended by a signal (%s)", strsignal(WTERMSIG(child->status)));
    else
        snprintf(how, sizeof how, "exited with code %d", WEXITSTATUS(child->status));
    read_tail(child->output, output, sizeof output);
    for (char *line_end = output; (line_end = strchr(line_end, '\n'));)
        *line_end = line_end[1] ? ' ' : '\0';

    json_t *step = last_sent(child, JSON_STRING);
    json_t *finding = finding_new(VERDICT_PROBLEM, NULL, REMEDY_REPORT, "the check %s%s%s%s%s", how,
                                  step ? " at " : "", step ? json_string_value(step) : "",
                                  *output ? "; it printed: " : "", output);
    json_decref(step);
    return finding;
}

json_t *child_finish(struct child *child)
{
    bool overran = !has_ended(child);
    child_kill(child);
    json_t *finding = child->start_error ? NULL : last_sent(child, JSON_OBJECT);
    if (!finding)
        finding = explain_silence(child, overran);
    if (child->findings >= 0)
        close(child->findings);
    if (child->output >= 0)
        close(child->output);
    return finding;
}
