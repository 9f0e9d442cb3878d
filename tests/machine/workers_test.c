/* How many SIMD workers there are, and where they run. */
#include <glob.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/machine.h"
#include "support/numbers.h"

enum { MOST_WORKERS = 8 };

/* Returns how many worker threads there are. */
static size_t find_workers(cpu_set_t masks[MOST_WORKERS])
{
    static const char tasks[] = "/proc/self/task/";
    size_t count = 0;
    glob_t threads;
    MUST_EQUAL(glob("/proc/self/task/*/comm", 0, NULL, &threads), 0);
    for (size_t at = 0; at < threads.gl_pathc && count < MOST_WORKERS; at++) {
        char name[32] = "";
        FILE *file = fopen(threads.gl_pathv[at], "re");
        pid_t thread = (pid_t)strtol(threads.gl_pathv[at] + strlen(tasks), NULL, 10);
        if (file && fgets(name, sizeof name, file) && !strcmp(name, "rk-worker\n"))
            MUST_EQUAL(sched_getaffinity(thread, sizeof *masks, &masks[count++]), 0);
        if (file)
            fclose(file);
    }
    globfree(&threads);
    return count;
}

/* Runs more actors than there can be workers, and returns how many workers that took. */
static size_t run_actors(const rk_runtime_opts *opts, cpu_set_t masks[MOST_WORKERS])
{
    struct rig rig = { .runtime = open_runtime(&number_module, opts) };
    MUST(rk_start(rig.runtime));
    for (int count = 0; count < MOST_WORKERS; count++) {
        rig.actor = spawn_actor(rig.runtime, "recount", NULL);
        rig.sender = open_sender(rig.actor, NULL);
        rig.receiver = open_receiver(rig.actor, NULL);
        echo_numbers(&rig, 0, 3);
    }
    size_t workers = find_workers(masks);
    MUST_EQUAL(runtime_stats(rig.runtime).workers, workers);
    MUST(rk_close(rig.runtime));
    return workers;
}

/* Leaves the process at most its first `most` CPUs, and returns how many that is. */
static int keep_cpus(int most, int *cpus)
{
    cpu_set_t mask;
    int count = 0;
    MUST_EQUAL(sched_getaffinity(0, sizeof mask, &mask), 0);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &mask) && count < most)
            cpus[count++] = cpu;
        else
            CPU_CLR(cpu, &mask);
    MUST_EQUAL(sched_setaffinity(0, sizeof mask, &mask), 0);
    return count;
}

static void use_simd(void)
{
    setenv("RK_BACKEND", "simd", 1);
}

TestSuite(workers, .init = use_simd);

Test(workers, are_one_fewer_than_the_usable_cpus_and_at_least_one)
{
    int quota = (int)rk_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"), cpus[MOST_WORKERS];
    for (int most = MOST_WORKERS; most; most /= 2) {
        cpu_set_t masks[MOST_WORKERS];
        int allowed = keep_cpus(most, cpus), usable = quota && quota < allowed ? quota : allowed;
        MUST_EQUAL(run_actors(NULL, masks), usable > 1 ? usable - 1 : 1);
        cr_assert_leq(CPU_COUNT(masks), allowed);
    }
}

Test(workers, may_be_more_than_the_cpus_if_asked)
{
    cpu_set_t masks[MOST_WORKERS];
    int cpu;
    keep_cpus(1, &cpu);
    MUST_EQUAL(run_actors(&(rk_runtime_opts){ .workers = 3 }, masks), 3);
}

Test(workers, are_pinned_one_to_each_cpu_of_the_list)
{
    cpu_set_t masks[MOST_WORKERS];
    char list[32];
    int cpus[2];
    if (keep_cpus(2, cpus) < 2)
        cr_skip_test("this needs two CPUs");
    snprintf(list, sizeof list, "%d", cpus[1]);
    MUST_EQUAL(run_actors(&(rk_runtime_opts){ .cpus = list }, masks), 1);
    cr_assert(CPU_COUNT(masks) == 1 && CPU_ISSET(cpus[1], masks));

    snprintf(list, sizeof list, "%d-%d,%d", cpus[0], cpus[0], cpus[1]);
    MUST_EQUAL(run_actors(&(rk_runtime_opts){ .cpus = list }, masks), 2);
    cr_assert(CPU_COUNT(&masks[0]) == 1 && CPU_COUNT(&masks[1]) == 1);
    cr_assert(!CPU_EQUAL(&masks[0], &masks[1]));
}

Test(workers, a_garbled_list_of_cpus_is_refused)
{
    const char *const lists[] = { "", "x", "1,", "3-1", "1-", "-1", "0 1", "99999" };
    for (size_t at = 0; at < COUNT_OF(lists); at++) {
        rk_runtime_opts opts = { .size = sizeof opts, .cpus = lists[at] };
        rk_runtime *runtime;
        MUST_FAIL(rk_open(&number_module, &opts, &runtime), -EINVAL, "such as 2,4-7");
    }
}

Test(workers, a_cpu_that_is_not_there_is_refused)
{
    rk_runtime_opts opts = { .size = sizeof opts, .cpus = "1023" };
    rk_runtime *runtime = NULL;
    rk_actor *actor;
    if (sysconf(_SC_NPROCESSORS_CONF) > 1023)
        cr_skip_test("this machine has that CPU");
    int status = rk_open(&number_module, &opts, &runtime);
    MUST_FAIL(status ? status : rk_spawn(runtime, "echo", NULL, &actor), -EINVAL, "may not use");
    MUST(rk_close(runtime));
}

/* A thread that spins is only ever preempted, so it is the sleeps that show that it gave way. */
Test(workers, and_callers_on_one_cpu_sleep_and_do_not_spin)
{
    enum { TRIPS = 200 };
    const int64_t spin_ns = 100 * MILLISECOND;
    int cpus[1];
    struct rusage before, after;
    keep_cpus(1, cpus);
    struct rig rig =
        open_rig(&number_module, "echo", &(struct rig_opts){ .runtime.spin_ns = spin_ns });
    sleep_ns(3 * spin_ns); /* a worker learns of its partner when that wakes it */
    MUST(getrusage(RUSAGE_SELF, &before));
    echo_numbers(&rig, 0, TRIPS);
    MUST(getrusage(RUSAGE_SELF, &after));
    cr_assert_geq(after.ru_nvcsw - before.ru_nvcsw, TRIPS / 2);
    finish_rig(&rig);
}
