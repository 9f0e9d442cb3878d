/* Clients that write over their rings. RK_TEST_FUZZERS sets how many, and GPUSIM_SEED how. */
#include <signal.h>
#include <unistd.h>

#include "processes/clients.h"

PROCESS_SUITE(fuzz);

enum { FUZZERS_AT_ONCE = 4, CALLS = 48 };

static void await_fuzzer(struct client fuzzer)
{
    const int end = await_child(fuzzer.pid);
    if (end && end != -SIGKILL)
        cr_assert_fail("fuzzer %llu ended with %d", (unsigned long long)fuzzer.script->writer, end);
}

enum upheaval { NONE, SNAPSHOTS, MOVES, GPU_LOSS };

static void stir(struct books books, enum upheaval upheaval, uint64_t started, uint64_t fuzzers)
{
    rk_snapshot *snapshot = NULL;
    int status = 0;
    if (upheaval == SNAPSHOTS) /* it fails if a write comes while a ring is being copied */
        WAIT_UNTIL((status = rk_snapshot_take(books.runtime, &snapshot)) != -EPROTO);
    MUST(status);
    if (upheaval == MOVES && started % 3 == 2)
        MUST(rk_move(books.ledger, started % 2 ? RK_BACKEND_CUDA : RK_BACKEND_SIMD));
    if (upheaval == GPU_LOSS && started == fuzzers / 2)
        SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 0);
    rk_snapshot_free(snapshot);
}

static void fuzz(uint64_t fuzzers, uint32_t shards, enum upheaval upheaval)
{
    if (upheaval >= MOVES)
        require_both_backends();
    const struct books books =
        open_books(NULL, &(rk_actor_opts){ .shards = shards, .on_error = RK_ERROR_IGNORE });
    struct client running[FUZZERS_AT_ONCE];
    MUST(rk_start(books.runtime));
    const struct client steady = start_steady_client();
    for (uint64_t next = 0; next < fuzzers + FUZZERS_AT_ONCE; next++) {
        const int place = (int)(next % FUZZERS_AT_ONCE);
        if (next >= FUZZERS_AT_ONCE)
            await_fuzzer(running[place]);
        if (next < fuzzers)
            running[place] = start_client(place, FUZZER, next, CALLS);
        stir(books, upheaval, next, fuzzers);
    }
    await_progress(steady);
    const uint64_t steady_entries = stop_steady_client(steady);
    const rk_actor_stats stats = await_balance(books.ledger);
    MUST_EQUAL(stats.state, RK_ACTOR_RUNNING);
    MUST_EQUAL(runtime_stats(books.runtime).state, upheaval == GPU_LOSS ? RK_DEGRADED : RK_RUNNING);
    MUST(rk_drain(books.ledger, PATIENCE));
    MUST(rk_close(books.runtime));
    MUST_EQUAL(count_mappings(getpid(), SHARED_RINGS), 0);
    cr_assert(fuzzers < 40 || damages_told, "no fuzzer did any damage");
    cr_log_info("%llu fuzzers: %llu events of damage; %llu entries, %llu of the steady client",
                (unsigned long long)fuzzers, (unsigned long long)damages_told,
                (unsigned long long)stats.messages_offered, (unsigned long long)steady_entries);
}

static uint64_t count_fuzzers(void)
{
    return count_clients("RK_TEST_FUZZERS", 200, 40);
}

Test(fuzz, stray_writes_leave_a_steady_stream_exact)
{
    fuzz(count_fuzzers(), 1, NONE);
}

Test(fuzz, stray_writes_leave_a_steady_stream_exact_with_several_shards)
{
    fuzz(count_fuzzers() / 4, 2, NONE);
}

Test(fuzz, stray_writes_leave_a_steady_stream_exact_while_the_actor_moves)
{
    fuzz(count_fuzzers() / 4, 1, MOVES);
}

Test(fuzz, stray_writes_leave_a_steady_stream_exact_through_the_loss_of_the_gpu)
{
    fuzz(count_fuzzers() / 2, 1, GPU_LOSS);
}

Test(fuzz, stray_writes_do_not_keep_snapshots_from_being_taken)
{
    fuzz(count_fuzzers() / 8, 1, SNAPSHOTS);
}
