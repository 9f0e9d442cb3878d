#include "child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { NOT_STARTED = 127 };

const char *rkctl_path(void)
{
    static struct path path;
    path = beside_tests("../bin/rkctl");
    return path.text;
}

struct child start_child(const char *input, const char *const *words)
{
    int in = memfd_create("in", MFD_CLOEXEC);
    struct child child = { .out = memfd_create("out", MFD_CLOEXEC),
                           .errors = memfd_create("errors", MFD_CLOEXEC) };
    cr_assert(in >= 0 && child.out >= 0 && child.errors >= 0);
    cr_assert_eq(pwrite(in, input, strlen(input), 0), (ssize_t)strlen(input));
    child.pid = fork_child();
    if (child.pid == 0) {
        if (dup2(in, STDIN_FILENO) >= 0 && dup2(child.out, STDOUT_FILENO) >= 0 &&
            dup2(child.errors, STDERR_FILENO) >= 0)
            execvp(words[0], (char *const *)words);
        _exit(NOT_STARTED);
    }
    close(in);
    return child;
}

static const char *read_into(char **text, int fd)
{
    struct stat file;
    cr_assert_eq(fstat(fd, &file), 0);
    free(*text);
    *text = calloc((size_t)file.st_size + 1, 1);
    cr_assert(*text && pread(fd, *text, (size_t)file.st_size, 0) == file.st_size);
    return *text;
}

const char *written_to(int fd)
{
    static char *text;
    return read_into(&text, fd);
}

struct outcome end_child(struct child child, int signal_number)
{
    static char *out, *errors;
    static json_t *json;
    int status = 0;
    cr_assert_eq(kill(child.pid, signal_number), 0);
    WAIT_UNTIL(waitpid(child.pid, &status, WNOHANG) == child.pid);
    read_into(&out, child.out);
    read_into(&errors, child.errors);
    close(child.out);
    close(child.errors);
    cr_assert(!strstr(errors, "Sanitizer") && !strstr(errors, "runtime error"), "%s", errors);
    json_decref(json);
    json = json_loads(out, JSON_REJECT_DUPLICATES, NULL);
    return (struct outcome){ WIFEXITED(status) ? WEXITSTATUS(status) : -1, out, errors, json };
}

void require_program(const char *name)
{
    if (run_program("", "sh", "-c", "command -v \"$0\"", name).code != 0)
        cr_skip_test("%s is not on the PATH; 'tools/dev test' provides it", name);
}

struct path scratch_path(const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", getenv("RK_STATS_DIR"), name);
    return path;
}

void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

const char *read_file(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    cr_assert_geq(fd, 0, "cannot open %s", path);
    const char *text = written_to(fd);
    close(fd);
    return text;
}
