/* Tables that are too large to copy while the actors wait. */
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "snapshot/kit.h"

TestSuite(large, .init = enter_scratch_folder, .fini = leave_scratch_folder);

/* 24 bytes a row, and so over 16 MiB. */
enum { MANY_KEYS = 750000, STEP = 104729 };

static const struct rig_opts many_keys = {
    .actor = { .keys = MANY_KEYS, .shards = 2, .params = &(const terms){ 1 }, .params_size = 8 },
    .unstarted = true
};

struct traffic {
    rk_sender *sender;
    bool stops;
};

/* Every fifth message has its key forgotten, so the table's stacks are in use too. */
static entry message_at(uint64_t number)
{
    return (entry){ number % 5 == 4 ? 4 : 1 };
}

static void *keep_sending(void *context)
{
    struct traffic *traffic = context;
    for (uint64_t sent = 0; !__atomic_load_n(&traffic->stops, __ATOMIC_RELAXED);) {
        const entry message = message_at(sent);
        sent += !rk_send(traffic->sender, sent * STEP % MANY_KEYS, &message, sizeof message,
                         MILLISECOND);
    }
    return NULL;
}

/* What is left of `states` afterwards was not in the table. */
static int strike_off(void *states, uint64_t key, const void *state)
{
    uint64_t *expected = (uint64_t *)states + key;
    const bool agrees = *expected == *(const uint64_t *)state;
    *expected = 0;
    return agrees ? 0 : -EDOM;
}

static volatile sig_atomic_t children;

static void count_child(int signal)
{
    (void)signal;
    children++;
}

static rk_snapshot *take_under_load(uint64_t *states)
{
    uint64_t *keys = calloc(MANY_KEYS, sizeof *keys);
    for (uint64_t key = 0; key < MANY_KEYS; key++)
        states[key] = (keys[key] = key) + 1;
    struct rig rig = open_rig(&ledger_module, "ledger", &many_keys);
    MUST(rk_receiver_close(rig.receiver));
    MUST(rk_import_state(rig.actor, keys, states, sizeof *states, MANY_KEYS));
    free(keys);
    MUST(rk_start(rig.runtime));

    struct traffic traffic = { rig.sender };
    pthread_t thread;
    rk_snapshot *snapshot;
    cr_assert(signal(SIGCHLD, count_child) != SIG_ERR &&
              !pthread_create(&thread, NULL, keep_sending, &traffic));
    WAIT_UNTIL(actor_stats(rig.actor).block.messages_processed >= 100);
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    __atomic_store_n(&traffic.stops, true, __ATOMIC_RELAXED);
    cr_assert(!pthread_join(thread, NULL));
    cr_assert(!children && waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_pause(rig.actor)); /* or its end handler would run for every key */
    MUST(rk_close(rig.runtime));
    return snapshot;
}

static void expect_one_moment(void)
{
    uint64_t *states = calloc(MANY_KEYS, sizeof *states);
    rk_snapshot *snapshot = take_under_load(states);
    struct rig rig = open_rig(&ledger_module, "ledger", &many_keys);
    MUST(rk_receiver_close(rig.receiver));
    MUST(rk_restore(rig.runtime, snapshot));
    MUST(rk_start(rig.runtime));
    MUST(rk_drain(rig.actor, PATIENCE));
    for (uint64_t at = 0, sent = sent_in(snapshot, rig.sender).messages; at < sent; at++) {
        uint64_t *state = &states[at * STEP % MANY_KEYS];
        *state = message_at(at).value == 4 ? 0 : *state * 31 + 1;
    }
    MUST(rk_export_state(rig.actor, strike_off, states));
    for (uint64_t key = 0; key < MANY_KEYS; key++)
        MUST_EQUAL(states[key], 0);
    MUST(rk_pause(rig.actor));
    MUST(rk_close(rig.runtime));
    rk_snapshot_free(snapshot);
    free(states);
}

static bool has_had_child(void)
{
    struct rusage usage;
    cr_assert(!getrusage(RUSAGE_CHILDREN, &usage));
    return usage.ru_maxrss;
}

/* Emulators and older kernels lack one of the two calls. */
static bool system_can_freeze(void)
{
    if (syscall(SYS_close_range, (long)UINT32_MAX, (long)UINT32_MAX, 0L))
        return false;
    const long child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (!child)
        syscall(SYS_exit_group, 0L);
    return child > 0 && waitpid((pid_t)child, NULL, __WALL) == child;
}

Test(large, tables_are_saved_as_of_one_moment_and_leave_no_child_behind)
{
    expect_one_moment();
    const bool was_frozen = has_had_child();
    cr_assert(was_frozen || !system_can_freeze());
}

Test(large, so_they_are_in_a_sandbox_that_lacks_a_call)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    cr_assert(filter &&
              !seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(close_range), 0));
    const int status = seccomp_load(filter);
    seccomp_release(filter);
    if (status)
        cr_skip_test("this kernel takes no seccomp filter");
    expect_one_moment();
    cr_assert(!has_had_child());
}
