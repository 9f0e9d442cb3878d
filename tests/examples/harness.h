/* Runs the example programs as a user would, each test in an empty folder of its own. */
#ifndef TESTS_EXAMPLES_HARNESS_H
#define TESTS_EXAMPLES_HARNESS_H

#include <criterion/criterion.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* A suite's fixtures. Leaving also frees everything that keep() was given. */
void enter_scratch_folder(void);
void leave_scratch_folder(void);
#define EXAMPLE_SUITE(name) \
    TestSuite(name, .init = enter_scratch_folder, .fini = leave_scratch_folder)

/* Holds allocated memory until the test ends. All results below are held this way. */
void *keep(void *memory);
__attribute__((format(printf, 1, 2))) char *format(const char *pattern, ...);

void write_bytes(const char *path, const void *bytes, size_t length);
void write_text(const char *path, const char *text);
char *read_file(const char *path, size_t *length); /* `length` may be NULL */
size_t count_lines(const char *text);
size_t count_files(void); /* in the test's folder, hidden ones too */

/* Seeded, in [0, 1). */
double random_unit(void);

typedef struct child {
    pid_t pid;
    int input; /* a pipe to its standard input */
    const char *out_path, *err_path;
} child;

typedef struct outcome {
    int status; /* the exit code, or minus the signal that ended it */
    char *out, *err;
} outcome;

/* `command` is a program of ../bin and its arguments, split at spaces. Its standard output goes
 * to the descriptor `out`, or is recorded if that is -1. */
child start_to(const char *command, int out);
child start(const char *command);

void feed(const child *running, const void *bytes, size_t length);
void assert_running(const child *running);

/* Waits until the program has read everything fed so far, so that the next piece comes apart. */
void await_input_read(const child *running);
void await_output(const child *running, const char *text);
void await_note(const child *running, const char *text); /* on standard error */
void await_file(const child *running, const char *path);

/* Waits for the program to end with its input still open, or after closing it. */
outcome await_exit(const child *running);
outcome finish(child *running);

outcome run(const char *command);
outcome run_ok(const char *command);

/* Checks the exit status, and that the message on standard error holds `cause`. */
void expect_failed(const outcome *result, int status, const char *cause);
outcome expect_failure(const char *command, int status, const char *cause);

/* The program's output goes to a full device, and then to a pipe without a reader. */
void expect_write_errors_noticed(const char *command);

#endif
