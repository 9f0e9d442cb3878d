#include "program.h"

#include <ctype.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_OUTPUT = 1 << 18, MOST_ARGUMENTS = 16 };

static void take_output(int fd, char *text)
{
    ssize_t length = pread(fd, text, MOST_OUTPUT, 0);
    cr_assert(length >= 0 && length < MOST_OUTPUT);
    text[length] = '\0';
    close(fd);
}

struct outcome run_rkctl(const char *const *arguments)
{
    static char out[MOST_OUTPUT], errors[MOST_OUTPUT];
    static json_t *json;
    struct path program = beside_tests("../bin/rkctl");
    char *words[MOST_ARGUMENTS] = { program.text };
    for (size_t at = 0; arguments[at]; at++)
        words[at + 1] = (char *)arguments[at];

    int out_fd = memfd_create("out", MFD_CLOEXEC), errors_fd = memfd_create("errors", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    cr_assert_eq(posix_spawn_file_actions_init(&actions), 0);
    cr_assert_eq(posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO), 0);
    cr_assert_eq(posix_spawn_file_actions_adddup2(&actions, errors_fd, STDERR_FILENO), 0);
    pid_t child;
    int status;
    cr_assert_eq(posix_spawn(&child, program.text, &actions, NULL, words, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    cr_assert_eq(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);

    take_output(out_fd, out);
    take_output(errors_fd, errors);
    cr_assert(WIFEXITED(status) && !strstr(errors, "Sanitizer"), "rkctl crashed:\n%s", errors);
    json_decref(json);
    json = json_loads(out, JSON_REJECT_DUPLICATES, NULL);
    return (struct outcome){ WEXITSTATUS(status), out, errors, json };
}

json_t *json_at(json_t *value, const char *path)
{
    for (const char *step = path; value && *step;) {
        size_t length = strcspn(step, ".");
        value = isdigit((unsigned char)*step) ? json_array_get(value, strtoul(step, NULL, 10))
                                              : json_object_getn(value, step, length);
        step += length + (step[length] == '.');
    }
    cr_assert_not_null(value, "the JSON has no %s", path);
    return value;
}

const char *text_at(json_t *value, const char *path)
{
    const char *text = json_string_value(json_at(value, path));
    return text ? text : "(not a string)";
}
