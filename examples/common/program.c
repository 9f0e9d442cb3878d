#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "text.h"

static const char *usage_text;

/* Signal handlers use these. */
static _Atomic(rk_runtime *) open_runtime;
static _Atomic(const char *) unfinished_files[MAX_UNFINISHED_FILES];
static atomic_int stop_signal;

static void remove_unfinished_files(void)
{
    for (size_t at = 0; at < MAX_UNFINISHED_FILES; at++) {
        const char *path = atomic_exchange(&unfinished_files[at], NULL);
        if (path)
            (void)unlink(path); /* the failure that led here is the one to report */
    }
}

static void die_of_stop_signal(int unused)
{
    (void)unused;
    remove_unfinished_files();
    if (signal(stop_signal, SIG_DFL) == SIG_ERR || raise(stop_signal) != 0)
        _exit(128 + stop_signal);
}

static void request_stop(int number)
{
    const int saved_errno = errno;
    rk_runtime *runtime = open_runtime;
    stop_signal = number;
    if (runtime)
        rk_interrupt(runtime);
    /* stdio and libsndfile go back to a stalled pipe after a signal, so take it away from them.
     * The alarm is for when that fails, and for actors that are slow to empty their rings. */
    const int nothing = open("/dev/null", O_RDWR);
    if (nothing > STDOUT_FILENO) {
        (void)dup2(nothing, STDIN_FILENO);
        (void)dup2(nothing, STDOUT_FILENO);
        (void)close(nothing);
    }
    alarm(1);
    errno = saved_errno;
}

static void handle_signal(int number, void (*handler)(int))
{
    /* Without SA_RESTART, so that a blocked read or write returns. */
    const struct sigaction action = { .sa_handler = handler };
    if (sigaction(number, &action, NULL) != 0)
        fail("cannot handle signal %d: %s", number, strerror(errno));
}

static void on_alarm(int number)
{
    if (stop_signal)
        die_of_stop_signal(number);
}

void program_begin(const char *usage)
{
    usage_text = usage;
    /* A message is printed piece by piece, but should leave in one write. */
    if (setvbuf(stderr, NULL, _IOLBF, 0) != 0)
        fail("cannot buffer standard error");
    handle_signal(SIGALRM, on_alarm);
    handle_signal(SIGINT, request_stop);
    handle_signal(SIGTERM, request_stop);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        handle_signal(SIGHUP, request_stop);
    /* These become write errors, which are reported. */
    handle_signal(SIGPIPE, SIG_IGN);
    handle_signal(SIGXFSZ, SIG_IGN);
}

int next_option(int argc, char **argv, const struct option *options)
{
    const int option = getopt_long(argc, argv, "h", options, NULL);
    if (option == '?') { /* getopt has said what is wrong */
        fputs(usage_text, stderr);
        exit(2);
    }
    if (option == 'h') {
        fputs(usage_text, stdout);
        flush_output();
        exit(0);
    }
    return option;
}

rk_runtime *program_open(const rk_module *module, const char *name)
{
    return program_open_with(module, RK_OPTS(rk_runtime_opts, .name = name));
}

rk_runtime *program_open_with(const rk_module *module, const rk_runtime_opts *opts)
{
    rk_runtime *runtime;
    must(rk_open(module, opts, &runtime));
    open_runtime = runtime;
    stop_if_requested();
    return runtime;
}

/* An unclosed runtime would stay in `rkctl status` as a dead one. */
static int close_runtime(void)
{
    return rk_close(atomic_exchange(&open_runtime, NULL));
}

int program_end(void)
{
    alarm(0); /* the work is done, and rk_close has a deadline of its own */
    must(close_runtime());
    return 0;
}

static void replace_unfinished_file(const char *before, const char *after)
{
    for (size_t at = 0; at < MAX_UNFINISHED_FILES; at++)
        if (unfinished_files[at] == before) {
            unfinished_files[at] = after;
            return;
        }
}

void remove_on_failure(const char *path)
{
    replace_unfinished_file(NULL, path);
}

void keep_on_failure(const char *path)
{
    replace_unfinished_file(path, NULL);
}

bool stop_requested(void)
{
    return stop_signal != 0;
}

void stop_if_requested(void)
{
    if (stop_requested()) {
        remove_unfinished_files();
        (void)close_runtime();
        die_of_stop_signal(0);
    }
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char message[2 * PATH_MAX];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    print_text(stderr, message, strlen(message));
    fputc('\n', stderr);
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    stop_if_requested(); /* an interrupted call is not worth a message */
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    remove_unfinished_files();
    (void)close_runtime();
    exit(1);
}

void fail_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
    remove_unfinished_files();
    (void)close_runtime();
    exit(2);
}

void must(int status)
{
    if (status < 0)
        fail("%s", rk_last_error());
}

void check_output(void)
{
    stop_if_requested();
    if (ferror(stdout))
        fail("cannot write to standard output: %s", strerror(errno));
}

void flush_output(void)
{
    (void)fflush(stdout); /* a failure sets the stream's error flag */
    check_output();
}

int open_input(const char *path)
{
    const int fd =
        strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY);
    if (fd < 0)
        fail("cannot open %s: %s", path, strerror(errno));
    return fd;
}

bool same_file(const char *input, const char *output)
{
    struct stat a, b;
    const int found = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &a) : stat(input, &a);
    return found == 0 && stat(output, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool parse_number(const char *text, size_t length, double *number)
{
    static const char blanks[] = " \t\r\n";
    const char *start = text + strspn(text, blanks);
    char *end;
    *number = strtod(start, &end);
    /* strtod also takes "nan", "inf" and hexadecimal. */
    const bool decimal = end > start && end == start + strspn(start, "0123456789+-.eE");
    return decimal && isfinite(*number) && end + strspn(end, blanks) == text + length;
}

double number_option(const char *option, const char *text)
{
    double number;
    if (!parse_number(text, strlen(text), &number) || number < 0)
        fail_usage("%s takes a number that is not negative, not '%s'", option, text);
    return number;
}

uint64_t count_option(const char *option, const char *text)
{
    errno = 0;
    const uint64_t count = strtoumax(text, NULL, 10);
    if (!*text || text[strspn(text, "0123456789")] || errno)
        fail_usage("%s takes a whole number that is not negative, not '%s'", option, text);
    return count;
}

size_t utf8_mark(const char *start, size_t length)
{
    return length >= 3 && memcmp(start, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

bool is_utf16(const char *start, size_t length)
{
    return length >= 2 && (memcmp(start, "\xFF\xFE", 2) == 0 || memcmp(start, "\xFE\xFF", 2) == 0 ||
                           memchr(start, 0, 2));
}

size_t byte_order_mark(const char *path, const char *start, size_t length)
{
    if (is_utf16(start, length))
        fail("%s " UTF16_ADVICE, path);
    return utf8_mark(start, length);
}
