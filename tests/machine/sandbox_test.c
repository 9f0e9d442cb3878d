/* System calls that containers deny. Each test denies them to its own process only. */
#include <seccomp.h>

#include "support/numbers.h"

static void deny(const int *calls, size_t count)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    cr_assert(filter);
    for (size_t at = 0; at < count; at++)
        MUST_EQUAL(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), calls[at], 0), 0);
    int status = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    status = status ? status : seccomp_load(filter);
    seccomp_release(filter);
    if (status)
        cr_skip_test("this kernel takes no seccomp filter");
}

/* Nobody spins and the rings are tiny, so each message needs several wake-ups. */
static struct rig open_sleepy_rig(rk_log_fn *log, void *context)
{
    return open_rig(
        &number_module, "recount",
        &(struct rig_opts){ .runtime = { .spin_ns = 1, .log = log, .log_context = context },
                            .sender.capacity = 2,
                            .receiver.capacity = 2 });
}

static void run_traffic(struct rig *rig)
{
    for (uint64_t first = 0; first < 60; first += 4) {
        send_numbers(rig->sender, first, first + 4);
        expect_numbers(rig->receiver, first, first + 4);
    }
    finish_rig(rig);
}

static void count_numa_warnings(void *count, rk_log_level level, const char *sentence)
{
    if (level == RK_LOG_WARNING && strstr(sentence, "NUMA"))
        ++*(int *)count;
}

Test(sandbox, without_numa_calls_it_runs_and_says_so)
{
    const int calls[] = { SCMP_SYS(get_mempolicy), SCMP_SYS(set_mempolicy), SCMP_SYS(mbind),
                          SCMP_SYS(move_pages) };
    int warnings = 0;
    deny(calls, COUNT_OF(calls));
    struct rig rig = open_sleepy_rig(count_numa_warnings, &warnings);
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    cr_assert(strstr(stats.notes, "NUMA"), "the notes are '%s'", stats.notes);
    MUST_EQUAL(warnings, 1);
    run_traffic(&rig);
}

Test(sandbox, without_membarrier_it_runs)
{
    deny(&(int){ SCMP_SYS(membarrier) }, 1);
    struct rig rig = open_sleepy_rig(NULL, NULL);
    run_traffic(&rig);
}

Test(sandbox, it_runs_on_when_membarrier_is_taken_away)
{
    struct rig rig = open_sleepy_rig(NULL, NULL);
    deny(&(int){ SCMP_SYS(membarrier) }, 1);
    run_traffic(&rig);
}
