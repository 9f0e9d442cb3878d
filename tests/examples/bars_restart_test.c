/* rk-bars --state: the same command completes the same output. RK_TEST_KILLS sets how many kills it
 * has to survive. */
#include <rk/rk.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bars_reference.h"

EXAMPLE_SUITE(bars_restart);

#define JOB BARS_JOB " --state state"
#define SNAPSHOT "state/" RK_SNAPSHOT_FILE

static off_t size_of(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 ? about.st_size : 0;
}

static bool has_exited(const child *running)
{
    siginfo_t how = { 0 };
    cr_assert(waitid(P_PID, (id_t)running->pid, &how, WEXITED | WNOHANG | WNOWAIT) == 0);
    return how.si_pid != 0;
}

/* Whether some of the snapshot's rows have been put into windows, and not all. Short feeds fit the
 * rings whole, so the count of those that were sent would not tell. */
static bool is_from_mid_run(size_t rows)
{
    rk_snapshot *snapshot = NULL;
    rk_snapshot_actor_info actor = RK_INIT(rk_snapshot_actor_info);
    uint64_t handled = 0;
    if (rk_snapshot_load(SNAPSHOT, &snapshot) == 0)
        for (size_t at = 0; rk_snapshot_actor(snapshot, at, &actor) == 0; at++)
            handled += strcmp(actor.name, "bars-in") ? 0 : actor.processed + actor.failed;
    rk_snapshot_free(snapshot);
    return handled > 0 && handled < rows;
}

/* Kills it once its output has `size` bytes, unless it ends first. */
static outcome run_until(off_t size)
{
    const child running =
        start(format(JOB " --checkpoint 0.002 --shards %d", 1 + (int)(4 * random_unit())));
    usleep((useconds_t)(5000 * random_unit()));
    for (int naps = 0; size_of("out.csv") < size && !has_exited(&running); naps++) {
        cr_assert(naps < 1000000, "its output does not grow");
        usleep(200);
    }
    cr_assert(kill(running.pid, SIGKILL) == 0);
    return await_exit(&running);
}

/* Only a kill that leaves a snapshot from the middle of the feeds counts. */
Test(bars_restart, survives_kills_with_other_shards)
{
    const char *wanted = getenv("RK_TEST_KILLS");
    const long needed = wanted ? strtol(wanted, NULL, 10) : 3;
    const char *residency = getenv("RK_RESIDENCY"); /* a launch for each batch is slow */
    const bool is_launched = residency && strcmp(residency, "event-driven") == 0;
    const size_t rows = is_on_gpu() ? 400 : is_launched ? 10000 : 150000;
    const bars_result expected = write_feeds(rows);
    const double whole = (double)strlen(expected.bars);
    long kills = 0, mid_run = 0, jobs = 0;
    for (outcome result; mid_run < needed; jobs++) {
        cr_assert(jobs < 20 * needed, "hardly any kill strikes in the middle");
        for (double size = 0;; kills++) {
            size += random_unit() * whole / 4;
            if ((result = run_until((off_t)size)).status != -SIGKILL)
                break;
            mid_run += is_from_mid_run(2 * rows);
        }
        expect_bars(&result, &expected);
        cr_assert(unlink(SNAPSHOT) == 0 && unlink("out.csv") == 0);
    }
    cr_log_info("%ld kills in %ld jobs; %ld left a snapshot from mid-run", kills, jobs, mid_run);
}

Test(bars_restart, a_finished_job_stays_as_it_is)
{
    const bars_result expected = write_feeds(300);
    expect_failure(JOB, 1, "late rows");
    const char *first = read_file("out.csv", NULL);
    expect_failure(JOB " --window 5", 1, "other options");
    expect_failure(JOB " --price s", 1, "--price 'p'");
    expect_failure(JOB " a.csv", 1, "That run had 2 feeds");
    const outcome result = run(JOB " --shards 2");
    expect_bars(&result, &expected);
    write_feeds(300);
    expect_failure(JOB, 1, "cannot go on from the snapshot");
    cr_expect_str_eq(read_file("out.csv", NULL), first);
}
