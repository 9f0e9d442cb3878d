#include "processes/children.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[PATH_MAX];

void make_stats_folder(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/rk-processes-XXXXXX", parent ? parent : "/tmp");
    cr_assert(mkdtemp(folder));
    MUST_EQUAL(setenv("RK_STATS_DIR", folder, 1), 0);
}

void remove_stats_folder(void)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *file; (file = readdir(listing));)
        (void)unlinkat(dirfd(listing), file->d_name, 0); /* it refuses "." and ".." */
    closedir(listing);
    (void)rmdir(folder);
}

void require_both_backends(void)
{
    if (backend_under_test() == RK_BACKEND_CUDA && find_in_simulator("gpusim_arm_fault"))
        return;
    remove_stats_folder(); /* Criterion runs no .fini after a skip */
    cr_skip_test("this needs the simulated GPU");
}

pid_t spawn_child(const char *program, const char *argument, int input)
{
    char *const arguments[] = { (char *)program, (char *)argument, NULL };
    posix_spawn_file_actions_t actions;
    pid_t child;
    MUST_EQUAL(posix_spawn_file_actions_init(&actions), 0);
    MUST_EQUAL(posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO), 0);
    MUST_EQUAL(posix_spawn(&child, program, &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

int poll_child(pid_t child)
{
    int how;
    if (waitpid(child, &how, WNOHANG) != child)
        return STILL_RUNNING;
    return WIFEXITED(how) ? WEXITSTATUS(how) : -WTERMSIG(how);
}

int await_child(pid_t child)
{
    int end;
    WAIT_UNTIL((end = poll_child(child)) != STILL_RUNNING);
    return end;
}

void kill_child(pid_t child)
{
    MUST_EQUAL(kill(child, SIGKILL), 0);
    MUST_EQUAL(await_child(child), -SIGKILL);
}

int count_descriptors(pid_t process)
{
    char path[64];
    int count = 0;
    snprintf(path, sizeof path, "/proc/%d/fd", (int)process);
    DIR *listing = opendir(path);
    if (!listing)
        return -1;
    for (const struct dirent *file; (file = readdir(listing));)
        count += file->d_name[0] != '.';
    closedir(listing);
    return count;
}

int count_mappings(pid_t process, const char *words)
{
    char line[PATH_MAX];
    int count = 0;
    snprintf(line, sizeof line, "/proc/%d/maps", (int)process);
    FILE *maps = fopen(line, "re");
    if (!maps)
        return -1;
    while (fgets(line, sizeof line, maps))
        count += strstr(line, words) != NULL;
    fclose(maps);
    return count;
}

uint64_t count_clients(const char *variable, uint64_t on_simd, uint64_t on_simulator)
{
    const char *value = getenv(variable);
    if (value)
        return strtoull(value, NULL, 10);
    return backend_under_test() == RK_BACKEND_SIMD && !IS_SANITIZED ? on_simd : on_simulator;
}
