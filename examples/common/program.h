/* What every example needs: error messages, numbers, and a runtime that is closed on every way
 * out, Ctrl-C included. Usage errors exit with 2, other failures with 1. */
#ifndef EXAMPLES_PROGRAM_H
#define EXAMPLES_PROGRAM_H

#include <getopt.h>
#include <rk/rk.h>
#include <stdbool.h>

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

/* Call it first. It keeps `usage` for --help, and takes over the signals that end a program. */
void program_begin(const char *usage);

/* getopt_long(), with --help (give it the value 'h') and unknown options already dealt with. */
int next_option(int argc, char **argv, const struct option *options);

/* Opens the program's one runtime; a NULL `name` is the default, PROGRAM-PID. */
rk_runtime *program_open(const rk_module *module, const char *name);
rk_runtime *program_open_with(const rk_module *module, const rk_runtime_opts *opts);

/* Closes the runtime, and returns the exit status. Flush the output first. */
int program_end(void);

/* Names a file to delete if the program fails or is stopped by a signal, or takes that back. */
enum { MAX_UNFINISHED_FILES = 2 };
void remove_on_failure(const char *path);
void keep_on_failure(const char *path);

bool stop_requested(void);

/* If a signal asked for it, cleans up and dies of that signal, as a shell expects. */
void stop_if_requested(void);

PRINTF_LIKE void note(const char *format, ...);
PRINTF_LIKE _Noreturn void fail(const char *format, ...);
PRINTF_LIKE _Noreturn void fail_usage(const char *format, ...);

/* Fails with rk_last_error() if an rk call did. */
void must(int status);

/* Fail if anything written to standard output so far was lost, and stop if requested. */
void check_output(void);
void flush_output(void);

/* A descriptor for the file, or for standard input if `path` is "-". */
int open_input(const char *path);

/* Whether writing to `output` would change `input`, which may be "-". */
bool same_file(const char *input, const char *output);

/* True if all `length` bytes before the terminating zero are one finite decimal number, with
 * nothing but blanks around it. */
bool parse_number(const char *text, size_t length, double *number);

#define NUMBER_ADVICE "write it like -1234.5, with no unit or thousands separator"

/* The argument of `option`, which may not be negative. */
double number_option(const char *option, const char *text);
uint64_t count_option(const char *option, const char *text);

/* The length of the UTF-8 byte order mark that `start` begins with, or 0. */
size_t utf8_mark(const char *start, size_t length);

#define UTF16_ADVICE "looks like UTF-16; save it as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8"
bool is_utf16(const char *start, size_t length);

/* As utf8_mark(), but it refuses UTF-16. */
size_t byte_order_mark(const char *path, const char *start, size_t length);

#endif
