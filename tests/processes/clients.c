#include "processes/clients.h"

#include <sys/mman.h>
#include <unistd.h>

extern const rk_module ledger_module;

_Atomic uint64_t deaths_told, damages_told;

static int script_file;
static struct script *scripts;

static void count_event(void *context, rk_runtime *runtime, rk_actor *actor, const rk_event *event)
{
    (void)context, (void)runtime, (void)actor;
    if (event->kind == RK_EVENT_CLIENT)
        ++*(strstr(event->text, "has gone without being closed") ? &deaths_told : &damages_told);
}

struct books open_books(const rk_runtime_opts *runtime, const rk_actor_opts *actor)
{
    rk_runtime_opts opts = runtime ? *runtime : (rk_runtime_opts){ 0 };
    struct books books;
    opts.name = RUNTIME;
    opts.on_event = count_event;
    books.runtime = open_runtime(&ledger_module, &opts);
    books.ledger = spawn_actor(books.runtime, "ledger", actor);
    return books;
}

static void map_scripts(void)
{
    const size_t bytes = MOST_CLIENTS_AT_ONCE * sizeof *scripts;
    script_file = memfd_create("scripts", MFD_CLOEXEC);
    MUST_EQUAL(ftruncate(script_file, (off_t)bytes), 0);
    scripts = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, script_file, 0);
    cr_assert_neq(scripts, MAP_FAILED);
}

struct client start_client(int place, enum role role, uint64_t writer, uint64_t limit)
{
    char argument[16];
    uint64_t random = test_seed();
    if (!scripts)
        map_scripts();
    scripts[place] =
        (struct script){ role, "ledger", writer, next_random(&random) ^ writer, limit };
    snprintf(argument, sizeof argument, "%d", place);
    return (struct client){ spawn_child(CLIENT_PROGRAM, argument, script_file), &scripts[place] };
}

struct client start_steady_client(void)
{
    const struct client steady = start_client(MOST_CLIENTS_AT_ONCE - 1, STEADY, STEADY_WRITER, 0);
    await_progress(steady);
    return steady;
}

void await_progress(struct client steady)
{
    const uint64_t sent = steady.script->sent + LONGEST_BURST;
    int end = STILL_RUNNING;
    WAIT_UNTIL(steady.script->checked > sent || (end = poll_child(steady.pid)) != STILL_RUNNING);
    MUST_EQUAL(end, STILL_RUNNING);
}

uint64_t stop_steady_client(struct client steady)
{
    steady.script->stops = true;
    MUST_EQUAL(await_child(steady.pid), 0);
    MUST_EQUAL(steady.script->checked, steady.script->sent);
    return steady.script->sent;
}

static uint64_t count_settled(const rk_actor_stats *stats)
{
    return stats->block.messages_processed + stats->block.messages_dropped + stats->messages_failed;
}

rk_actor_stats await_balance(rk_actor *actor)
{
    rk_actor_stats stats = actor_stats(actor);
    for (const int64_t end = rk_now_ns() + PATIENCE;
         (stats.block.input_queue_depth || stats.messages_offered != count_settled(&stats)) &&
         rk_now_ns() < end;
         stats = actor_stats(actor))
        sleep_ns(MILLISECOND);
    MUST_EQUAL(stats.block.input_queue_depth, 0);
    MUST_EQUAL(stats.messages_offered, count_settled(&stats));
    return stats;
}

uint64_t audit_some(rk_receiver *audit, uint64_t *arrived, uint64_t writers, int64_t timeout_ns)
{
    rk_burst burst;
    const int status = rk_peek(audit, SIZE_MAX, &burst, timeout_ns);
    if (status == -ETIMEDOUT || status == -EAGAIN)
        return 0;
    MUST(status);
    for (const entry *got = burst.messages; got < (const entry *)burst.messages + burst.count;
         got++) {
        if (got->writer == STEADY_WRITER)
            continue;
        MUST_EQUAL(got->writer < writers && is_whole(got), true);
        MUST_EQUAL(got->number, arrived[got->writer]);
        MUST_EQUAL(got->count, arrived[got->writer]++);
    }
    MUST(rk_release(audit, burst.count));
    return burst.count;
}

struct books open_on_gpu(rk_recovery recovery, uint32_t shards, uint32_t retention)
{
    require_both_backends();
    const rk_runtime_opts opts = { .residency = RK_RESIDENT,
                                   .recovery = recovery,
                                   .checkpoint_ns = 4 * PATIENCE,
                                   .retention = retention };
    return open_books(&opts, &(rk_actor_opts){ .shards = shards });
}

void lose_gpu(struct books books, uint64_t after)
{
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, after);
    WAIT_UNTIL(runtime_stats(books.runtime).state == RK_DEGRADED);
    WAIT_UNTIL(actor_stats(books.ledger).backend == RK_BACKEND_SIMD);
}
