#include "tmux.h"

#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "support/support.h"

enum { MOST_OUTPUT = 1 << 17, MOST_WORDS = 24 };

void (*while_waiting)(void);

static struct path socket_path;
static pid_t server;
static char group[256];

static struct path in_folder(const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", getenv("RK_STATS_DIR"), name);
    return path;
}

static const char *read_all(int fd)
{
    static char text[MOST_OUTPUT];
    size_t length = 0;
    cr_assert_geq(fd, 0);
    for (ssize_t got; (got = read(fd, text + length, sizeof text - 1 - length)) > 0;)
        length += (size_t)got;
    text[length] = '\0';
    close(fd);
    return text;
}

/* NULL if it fails. -N keeps it from starting a server that nothing would end. */
static const char *try_tmux(const char *const *arguments)
{
    char *words[MOST_WORDS] = { "tmux", "-N", "-u", "-S", socket_path.text };
    for (size_t at = 0; arguments[at]; at++)
        words[5 + at] = (char *)arguments[at];
    int ends[2], status;
    pid_t child;
    posix_spawn_file_actions_t actions;
    MUST(pipe2(ends, O_CLOEXEC));
    MUST(posix_spawn_file_actions_init(&actions));
    MUST(posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO));
    MUST(posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO));
    int code = posix_spawnp(&child, "tmux", &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code == ENOENT)
        cr_skip_test("tmux is not installed");
    MUST(code);
    close(ends[1]);
    const char *output = read_all(ends[0]);
    MUST_EQUAL(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
    return status == 0 ? output : NULL;
}

static const char *run_tmux(const char *const *arguments)
{
    const char *output = try_tmux(arguments);
    cr_assert_not_null(output, "tmux %s failed", arguments[0]);
    return output;
}

#define tmux(...) run_tmux((const char *[]){ __VA_ARGS__, NULL })

void top_set_up(void)
{
    stats_folder_make();
    socket_path = in_folder("tmux");
    MUST(setenv("RK_BACKEND", "simd", 1) || setenv("LC_ALL", "C.UTF-8", 1));
    MUST(unsetenv("NO_COLOR") || unsetenv("TMUX"));
}

void top_tear_down(void)
{
    if (server)
        kill_child(server);
    stats_folder_remove();
}

static void start_server(void)
{
    server = fork_child();
    if (server == 0) {
        execlp("tmux", "tmux", "-D", "-u", "-f", "/dev/null", "-S", socket_path.text, (char *)NULL);
        _exit(127);
    }
    const char *const setting[] = { "set", "-g", "status", "off", NULL };
    WAIT_UNTIL(try_tmux(setting));
}

struct number {
    char text[16];
};

static struct number number(int value)
{
    struct number made;
    snprintf(made.text, sizeof made.text, "%d", value);
    return made;
}

void top_start(int columns, int rows, const char *environment, const char *arguments)
{
    static const char script[] =
        "trap : INT; modes=$(stty -g); cd \"$RK_STATS_DIR\"\n"
        "sh -c 'echo $$ >pid; exec env TERM=screen \"$@\" 2>errors' sh $1 \"$0\" top $2\n"
        "code=$?; [ \"$modes\" = \"$(stty -g)\" ] && modes=restored\n"
        "echo \"exit $code, modes $modes\"; exec cat";
    if (server)
        tmux("kill-session");
    else
        start_server();
    tmux("new-session", "-d", "-x", number(columns).text, "-y", number(rows).text, "sh", "-c",
         script, beside_tests("../bin/rkctl").text, environment, arguments);
}

static const char *read_file(const char *name)
{
    return read_all(open(in_folder(name).text, O_RDONLY | O_CLOEXEC));
}

pid_t top_pid(void)
{
    long pid = strtol(read_file("pid"), NULL, 10);
    cr_assert_gt(pid, 1);
    return (pid_t)pid;
}

void top_resize(int columns, int rows)
{
    tmux("resize-window", "-x", number(columns).text, "-y", number(rows).text);
}

void press(const char *key)
{
    tmux("send-keys", key);
}

bool screen_has(const char *screen, const char *pattern)
{
    regex_t compiled;
    regmatch_t places[2];
    MUST(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE));
    bool is_found = regexec(&compiled, screen, 2, places, 0) == 0;
    regfree(&compiled);
    if (is_found && places[1].rm_so >= 0)
        snprintf(group, sizeof group, "%.*s", (int)(places[1].rm_eo - places[1].rm_so),
                 screen + places[1].rm_so);
    return is_found;
}

const char *awaited_group(void)
{
    return group;
}

/* The pane may be caught in the middle of a frame, so the screen must match twice running. */
const char *await(const char *pattern)
{
    bool has_matched = false;
    for (int64_t end = rk_now_ns() + PATIENCE;;) {
        if (while_waiting)
            while_waiting();
        const char *screen = tmux("capture-pane", "-p");
        bool matches = screen_has(screen, pattern);
        if (matches && has_matched)
            return screen;
        has_matched = matches;
        if (rk_now_ns() > end) {
            fputs(screen, stderr);
            cr_assert_fail("waited in vain for /%s/; it said: %s", pattern, read_file("errors"));
        }
        sleep_ns((matches ? 10 : 80) * MILLISECOND);
    }
}

const char *styled_screen(void)
{
    return tmux("capture-pane", "-p", "-e");
}

void expect_clean_exit(void)
{
    const char *screen = await("^exit [0-9]+, modes");
    expect_on(screen, "^exit 0, modes restored$");
    cr_expect_str_eq(tmux("display", "-p", "#{alternate_on} #{cursor_flag}"), "0 1\n");
    cr_expect_str_empty(read_file("errors"));
}

void top_quit(void)
{
    press("q");
    expect_clean_exit();
}
