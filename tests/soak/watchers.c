/* Other processes, which do what rkctl does: all read the status, and the first also steers. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "soak.h"

enum { PERIOD_MS = 20, READS_PER_PAUSE = 32 };

static void read_status(const char *name, uint64_t processed[2])
{
    rk_stats *stats;
    rk_runtime_stats runtime = RK_INIT(rk_runtime_stats);
    MUST(rk_stats_read(name, &stats));
    MUST(rk_stats_runtime(stats, &runtime));
    if (runtime.state == RK_DEAD || runtime.state == RK_DEGRADED)
        fail("the runtime is %s: %s", rk_state_name(runtime.state), runtime.reason);
    for (size_t at = 0; at < runtime.actors && at < 2; at++) {
        rk_actor_stats actor = RK_INIT(rk_actor_stats);
        MUST(rk_stats_actor(stats, at, &actor));
        if (actor.block.messages_dropped || actor.messages_failed)
            fail("the status of '%s' shows dropped or failed messages", actor.name);
        if (actor.block.messages_processed < processed[at])
            fail("the count of '%s' went back from %llu to %llu", actor.name,
                 (unsigned long long)processed[at],
                 (unsigned long long)actor.block.messages_processed);
        processed[at] = actor.block.messages_processed;
    }
    rk_stats_free(stats);
}

static bool is_told_to_end(int lifeline)
{
    int ready = poll(&(struct pollfd){ .fd = lifeline, .events = POLLIN }, 1, PERIOD_MS);
    if (ready < 0 && errno != EINTR)
        fail("cannot poll: %m");
    return ready > 0;
}

static void watch(const char *name, int lifeline, bool steers)
{
    static struct usage usage;
    uint64_t processed[2] = { 0 }, reads = 0, pauses = 0;
    char go;
    if (read(lifeline, &go, 1) != 1)
        return; /* the soak has failed already */
    while (!is_told_to_end(lifeline) || reads < LEAST_SAMPLES || !processed[1]) {
        read_status(name, processed);
        sample_usage(&usage);
        if (reads++ % READS_PER_PAUSE || !steers)
            continue;
        const char *actor = pauses++ % 2 ? "first" : "second";
        MUST(rk_control_pause(name, actor, PATIENCE));
        MUST(rk_control_resume(name, actor, PATIENCE));
    }
    printf("a watcher read the status %llu times, and paused a stage %llu times\n",
           (unsigned long long)reads, (unsigned long long)pauses);
    judge_usage(&usage, "that watcher");
}

void fork_watchers(struct watcher watchers[WATCHERS], const char *name)
{
    for (int at = 0; at < WATCHERS; at++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) || (watchers[at].pid = fork()) < 0)
            fail("cannot start a watcher: %m");
        watchers[at].lifeline = ends[1];
        if (watchers[at].pid) {
            (void)close(ends[0]);
            continue;
        }
        for (int other = 0; other <= at; other++)
            (void)close(watchers[other].lifeline);
        watch(name, ends[0], at == 0);
        exit(0);
    }
}

void start_watchers(const struct watcher watchers[WATCHERS])
{
    for (int at = 0; at < WATCHERS; at++)
        if (write(watchers[at].lifeline, "", 1) != 1)
            fail("cannot reach a watcher: %m");
}

void check_watchers(void)
{
    if (waitpid(-1, NULL, WNOHANG))
        fail("a watcher has ended early");
}

void finish_watchers(const struct watcher watchers[WATCHERS])
{
    for (int at = 0, status; at < WATCHERS; at++)
        if (close(watchers[at].lifeline) || waitpid(watchers[at].pid, &status, 0) < 0 || status)
            fail("a watcher has failed");
}
