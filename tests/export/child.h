/* Programs that run beside a test, and die with it. */
#ifndef TESTS_EXPORT_CHILD_H
#define TESTS_EXPORT_CHILD_H

#include "rkctl/program.h"
#include "support/support.h"

struct child {
    pid_t pid;
    int out, errors;
};

/* Looks for words[0] on the PATH, and gives it `input` to read. */
struct child start_child(const char *input, const char *const *words);
#define start_program(input, ...) start_child(input, (const char *[]){ __VA_ARGS__, NULL })
#define start_rkctl(...) start_program("", rkctl_path(), __VA_ARGS__)
const char *rkctl_path(void);

/* Sends the signal unless it is 0, and waits. The result is valid until the next call. */
struct outcome end_child(struct child child, int signal_number);
#define run_program(input, ...) end_child(start_program(input, __VA_ARGS__), 0)

/* Skips the test if the program is not on the PATH. */
void require_program(const char *name);

/* What has been written there so far; valid until the next call. */
const char *written_to(int fd);

/* A file in the test's stats folder, which is removed with it. */
struct path scratch_path(const char *name);
void write_file(const char *path, const char *text);
const char *read_file(const char *path); /* as for written_to() */

#endif
