#include "harness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The waits only turn a hang into a failure, so they are long enough for any load. */
enum { NAP_US = 1000, MOST_NAPS = 240000, MOST_ARGUMENTS = 32 };

static char *folder;
static void **kept;
static size_t kept_count, kept_capacity;

void *keep(void *memory)
{
    void **room = kept;
    if (kept_count == kept_capacity) {
        kept_capacity = 2 * kept_capacity + 64;
        room = realloc(kept, kept_capacity * sizeof *kept);
    }
    if (!memory || !room)
        abort();
    kept = room;
    kept[kept_count++] = memory;
    return memory;
}

char *format(const char *pattern, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    const int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    return keep(length < 0 ? NULL : text);
}

/* The programs' recorded output lies one level up, so that a test sees only its own files. */
void enter_scratch_folder(void)
{
    const char *base = getenv("TMPDIR");
    folder = format("%s/rk-examples-XXXXXX", base ? base : "/tmp");
    cr_assert(mkdtemp(folder));
    cr_assert(chdir(folder) == 0 && mkdir("files", 0700) == 0 && chdir("files") == 0);
    cr_assert(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void leave_scratch_folder(void)
{
    if (nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        perror(folder);
    while (kept_count > 0)
        free(kept[--kept_count]);
    free(kept);
}

void write_bytes(const char *path, const void *bytes, size_t length)
{
    FILE *file = fopen(path, "w");
    cr_assert(file, "%s: %s", path, strerror(errno));
    cr_assert(fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

char *read_file(const char *path, size_t *length)
{
    struct stat status = { 0 };
    FILE *file = fopen(path, "r");
    cr_assert(file && fstat(fileno(file), &status) == 0, "%s: %s", path, strerror(errno));
    const size_t size = (size_t)status.st_size;
    char *bytes = keep(calloc(size + 1, 1));
    cr_assert(fread(bytes, 1, size, file) == size && fclose(file) == 0);
    if (length)
        *length = size;
    return bytes;
}

size_t count_lines(const char *text)
{
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

size_t count_files(void)
{
    DIR *listing = opendir(".");
    cr_assert(listing);
    size_t entries = 0;
    while (readdir(listing))
        entries++;
    cr_assert(closedir(listing) == 0);
    return entries - 2;
}

double random_unit(void)
{
    static unsigned short state[3] = { 2718, 2818, 2845 };
    return erand48(state);
}

static const char *program_path(const char *name)
{
    char *self = keep(realpath("/proc/self/exe", NULL));
    return format("%s/../bin/%s", dirname(self), name);
}

child start_to(const char *command, int out)
{
    static int runs;
    runs++;
    child running = { .out_path = format("%s/out%d", folder, runs),
                      .err_path = format("%s/err%d", folder, runs) };
    char *argv[MOST_ARGUMENTS + 1] = { 0 }, *rest = format("%s", command);
    for (int i = 0; i < MOST_ARGUMENTS && rest; i++)
        argv[i] = strsep(&rest, " ");
    const char *path = program_path(argv[0]);

    int input[2];
    const int recorded_out = open(running.out_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    const int recorded_err = open(running.err_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    cr_assert(recorded_out >= 0 && recorded_err >= 0);
    cr_assert(pipe2(input, O_CLOEXEC) == 0);
    running.pid = fork();
    if (running.pid == 0) {
        /* A failed test leaves no program behind, and SIGPIPE is as a shell leaves it. */
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && signal(SIGPIPE, SIG_DFL) != SIG_ERR &&
            dup2(input[0], 0) == 0 && dup2(out < 0 ? recorded_out : out, 1) == 1 &&
            dup2(recorded_err, 2) == 2)
            execv(path, argv);
        _exit(127);
    }
    cr_assert(running.pid > 0);
    cr_assert(close(input[0]) == 0 && close(recorded_out) == 0 && close(recorded_err) == 0);
    running.input = input[1];
    return running;
}

child start(const char *command)
{
    return start_to(command, -1);
}

void feed(const child *running, const void *bytes, size_t length)
{
    cr_assert(write(running->input, bytes, length) == (ssize_t)length, "cannot feed it: %s",
              read_file(running->err_path, NULL));
}

static void nap(int naps, const char *awaited)
{
    if (naps == MOST_NAPS)
        cr_assert_fail("gave up waiting for %s", awaited);
    usleep(NAP_US);
}

void assert_running(const child *running)
{
    siginfo_t ended = { 0 };
    if (waitid(P_PID, running->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid)
        cr_assert_fail("it ended early: %s", read_file(running->err_path, NULL));
}

void await_input_read(const child *running)
{
    int unread;
    for (int naps = 0; ioctl(running->input, FIONREAD, &unread) != 0 || unread > 0; naps++) {
        assert_running(running);
        nap(naps, "the input to be read");
    }
}

static void await_text(const child *running, const char *path, const char *text)
{
    for (int naps = 0; !strstr(read_file(path, NULL), text); naps++) {
        assert_running(running);
        nap(naps, text);
    }
}

void await_output(const child *running, const char *text)
{
    await_text(running, running->out_path, text);
}

void await_note(const child *running, const char *text)
{
    await_text(running, running->err_path, text);
}

void await_file(const child *running, const char *path)
{
    for (int naps = 0; access(path, F_OK) != 0; naps++) {
        assert_running(running);
        nap(naps, path);
    }
}

outcome await_exit(const child *running)
{
    int status = 0;
    pid_t ended;
    for (int naps = 0; (ended = waitpid(running->pid, &status, WNOHANG)) == 0; naps++)
        nap(naps, "the program to end");
    cr_assert(ended == running->pid);
    const outcome result = { .status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
                             .out = read_file(running->out_path, NULL),
                             .err = read_file(running->err_path, NULL) };
    /* A sanitizer may exit with the very status that a test expects. */
    cr_assert(!strstr(result.err, "Sanitizer") && !strstr(result.err, "runtime error: "), "%s",
              result.err);
    return result;
}

outcome finish(child *running)
{
    cr_assert(close(running->input) == 0);
    running->input = -1;
    return await_exit(running);
}

outcome run(const char *command)
{
    child running = start(command);
    return finish(&running);
}

outcome run_ok(const char *command)
{
    const outcome result = run(command);
    cr_assert(result.status == 0, "%s: status %d: %s", command, result.status, result.err);
    return result;
}

void expect_failed(const outcome *result, int status, const char *cause)
{
    cr_expect(result->status == status && strstr(result->err, cause),
              "wanted status %d and \"%s\", got %d and: %s", status, cause, result->status,
              result->err);
}

outcome expect_failure(const char *command, int status, const char *cause)
{
    const outcome result = run(command);
    expect_failed(&result, status, cause);
    return result;
}

static void expect_write_error(const char *command, int out, int error)
{
    child running = start_to(command, out);
    const outcome result = finish(&running);
    expect_failed(&result, 1, strerror(error));
    cr_assert(close(out) == 0);
}

void expect_write_errors_noticed(const char *command)
{
    int ends[2];
    cr_assert(pipe2(ends, O_CLOEXEC) == 0);
    cr_assert(close(ends[0]) == 0);
    expect_write_error(command, open("/dev/full", O_WRONLY | O_CLOEXEC), ENOSPC);
    expect_write_error(command, ends[1], EPIPE);
}
