/* One program, with and without a real `rkctl top` on a pseudo-terminal. The watcher is stopped
 * for the unwatched rounds. Two of those side by side show what chance alone does to a ratio. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases/cases.h"
#include "harness/build_folder.h"
#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/rig.h"
#include "harness/trips.h"

enum { WATCHED, UNWATCHED, CONTROL };
enum { ROUND_MS = 400 /* four frames */, ROUNDS = 15, ROWS = 40, COLUMNS = 120 };
enum { SETTLING_US = 5000 }; /* for the rest of that first, whole frame */
#define PATIENCE_NS (30 * RK_SECOND)

static struct {
    pid_t pid;
    int terminal;
    pthread_t reader;
    atomic_uint outputs;
    atomic_uint sightings; /* of the actor's name in what it draws */
} watcher;

static struct ends ends;

/* Takes the frames as a terminal would, until the watcher has gone. */
static void *read_frames(void *unused)
{
    char bytes[16384];
    for (ssize_t got;
         (got = TEMP_FAILURE_RETRY(read(watcher.terminal, bytes, sizeof bytes))) > 0;) {
        watcher.outputs++;
        watcher.sightings += memmem(bytes, (size_t)got, "echo", 4) != NULL;
    }
    return unused;
}

static void await_frame(unsigned sightings_before)
{
    for (int64_t end = rk_now_ns() + PATIENCE_NS; watcher.sightings == sightings_before;
         usleep(1000))
        if (rk_now_ns() > end)
            fail("rkctl top does not show the runtime");
}

static void stop_watching(void)
{
    int status;
    if (kill(watcher.pid, SIGSTOP) || waitpid(watcher.pid, &status, WUNTRACED) < 0)
        fail_call("stopping rkctl top", errno);
    if (!WIFSTOPPED(status))
        fail("rkctl top has ended");
}

/* It draws the whole screen again when it is continued. */
static void go_on_watching(void)
{
    unsigned sightings = watcher.sightings;
    if (kill(watcher.pid, SIGCONT))
        fail_call("kill", errno);
    await_frame(sightings);
}

static void start_watcher(const char *rkctl, const char *name)
{
    int master = watcher.terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (master < 0 || grantpt(master) || unlockpt(master) ||
        ioctl(master, TIOCSWINSZ, &(struct winsize){ ROWS, COLUMNS }))
        fail_call("opening a pseudo-terminal", errno);
    int slave = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (slave < 0 || (watcher.pid = fork()) < 0)
        fail_call("starting rkctl top", errno);
    if (watcher.pid == 0) {
        if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && dup2(slave, STDIN_FILENO) >= 0 &&
            dup2(slave, STDOUT_FILENO) >= 0)
            execl(rkctl, "rkctl", "top", name, (char *)NULL);
        _exit(127);
    }
    close(slave);
    int code = pthread_create(&watcher.reader, NULL, read_frames, NULL);
    if (code)
        fail_call("pthread_create", code);
    await_frame(0);
    stop_watching();
}

static void end_watcher(void)
{
    int status;
    if (kill(watcher.pid, SIGTERM) || kill(watcher.pid, SIGCONT) ||
        waitpid(watcher.pid, &status, 0) < 0)
        fail_call("ending rkctl top", errno);
    if (status)
        fail("rkctl top did not end cleanly");
    join_thread(watcher.reader);
    close(watcher.terminal);
}

static void measure_trips(double *figures)
{
    time_trips(trip_through_rk, &ends, 0, figures);
}

static void measure_flow(double *figures)
{
    struct flow flow = flow_singly(&ends, WINDOW);
    figures[0] = time_flow(&flow) / 1e6;
}

static void (*measure)(double *figures);

static void play(int variant, double *figures)
{
    if (watcher.pid) /* every round has the same past, so only the watching differs */
        go_on_watching();
    if (watcher.pid && variant != WATCHED)
        stop_watching();
    pin_to_seat(CLIENT_SEAT);
    usleep(SETTLING_US);
    unsigned outputs = watcher.outputs;
    measure(figures);
    if (variant != WATCHED)
        return;
    if (watcher.outputs == outputs && !settings.quick)
        add_note("In a watched round rkctl top drew nothing: the round was too short, or it got no "
                 "CPU.");
    stop_watching();
}

void watched_case(void)
{
    char rkctl[PATH_MAX];
    bool has_rkctl = find_in_build(rkctl, "bin", "rkctl");
    if (setenv("TERM", "xterm-256color", 1) || setenv("LC_ALL", "C.UTF-8", 1))
        fail_call("setenv", errno);
    struct rig rig = open_rig(&bench_actors, 1);
    rig.capacity = SLOTS - 1;
    ends = add_actor(&rig, "echo", NULL);
    rk_runtime_stats runtime = { .size = sizeof runtime };
    check_rk(rk_get_runtime_stats(rig.runtime, &runtime));
    if (has_rkctl) /* before the pinning, so it may run on any CPU, as a user's would */
        start_watcher(rkctl, runtime.name);
    start_rig(&rig);

    struct contest contest = {
        .name = "watched-round-trip",
        .title = "32 bytes to another core and back, watched by rkctl top and not",
        .round_ms = ROUND_MS,
        .rounds = ROUNDS,
        .measures = TRIP_MEASURES,
        .contenders = {
            [WATCHED] = { "rk, watched", has_rkctl ? play : NULL, WATCHED, "rkctl" },
            [UNWATCHED] = { "rk, unwatched", play, UNWATCHED },
            [CONTROL] = { "rk, unwatched again", play, CONTROL },
        },
        .targets = { { CONTROL, P50, PEER(UNWATCHED) }, { CONTROL, P99, PEER(UNWATCHED) },
                     { WATCHED, P50, PEER(UNWATCHED), .most = 1.03 }, { WATCHED, P99, PEER(UNWATCHED) } },
    };
    measure = measure_trips;
    hold_contest(&contest);

    contest.name = "watched-throughput";
    contest.title = "32-byte messages to another core and back, watched by rkctl top and not";
    memset(contest.measures, 0, sizeof contest.measures);
    memset(contest.targets, 0, sizeof contest.targets);
    contest.measures[0] = (struct measure){ "rate", "M/s", .more_is_better = true };
    contest.targets[0] = (struct target){ CONTROL, 0, PEER(UNWATCHED) };
    contest.targets[1] = (struct target){ WATCHED, 0, PEER(UNWATCHED), .least = 0.97 };
    measure = measure_flow;
    hold_contest(&contest);

    if (has_rkctl)
        end_watcher();
    close_rig(&rig);
}
