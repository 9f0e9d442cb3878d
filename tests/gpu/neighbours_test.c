/* The program's own CUDA calls, and other runtimes, beside a kernel under traffic. */
#include "machine/fallback.h"
#include "program.h"

static const char empty_module[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                                   ".visible .entry nothing()\n{\nret;\n}\n";

enum { MOST_TRIES = 12 };

static uint64_t allocations[MOST_TRIES];

static int free_memory(int turn)
{
    return cu.cuMemFree(allocations[turn]);
}

static int load_module(int turn)
{
    void *module;
    (void)turn;
    return cu.cuModuleLoadData(&module, empty_module);
}

static int synchronise(int turn)
{
    (void)turn;
    return cu.cuCtxSynchronize();
}

static void prepare(void)
{
    use_cuda(0);
    for (int turn = 0; turn < MOST_TRIES; turn++)
        MUST_CU(cuMemAlloc(&allocations[turn], 4096));
}

/* A call that waits only for the kernel in flight sees one launch at most: the next one. A busy
 * machine can add launches between the call and the counting, so a clear majority of tries decides.
 */
static void check_return_within_a_lease(int (*call)(int turn))
{
    int prompt = 0, late = 0;
    struct flow flow;
    prepare();
    struct rig rig = open_rig(&number_module, "recount", NULL);
    flow_start(&flow, &rig);
    while (prompt < late + 2 && prompt + late < MOST_TRIES) {
        uint64_t before = launches(&rig);
        MUST_EQUAL(call(prompt + late), 0);
        ++*(launches(&rig) - before <= 1 ? &prompt : &late);
        flow_await_progress(&flow);
    }
    uint64_t echoed = flow_stop(&flow);
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, echoed);
    cr_assert_geq(prompt, late + 2, "%d of %d calls outlasted a lease", late, prompt + late);
}

Test(own_calls, freeing_memory_returns_within_a_lease)
{
    check_return_within_a_lease(free_memory);
}

Test(own_calls, loading_a_module_returns_within_a_lease)
{
    check_return_within_a_lease(load_module);
}

Test(own_calls, a_context_sync_returns_within_a_lease)
{
    check_return_within_a_lease(synchronise);
}

struct caller {
    int (*call)(int turn);
    int result;
    bool returned;
};

static void *make_call(void *argument)
{
    struct caller *caller = argument;
    caller->result = cu.cuCtxSetCurrent(primary_context);
    caller->result = caller->result ? caller->result : caller->call(0);
    __atomic_store_n(&caller->returned, true, __ATOMIC_RELAXED);
    return NULL;
}

/* Which shows that the tests above can fail. */
Test(own_calls, wait_for_a_resident_kernel_until_it_is_suspended)
{
    struct caller callers[] = { { free_memory }, { synchronise }, { load_module } };
    struct flow flow;
    require_simulator(); /* a real driver need not block */
    prepare();
    struct rig rig =
        open_rig(&number_module, "recount", &(struct rig_opts){ .runtime.residency = RK_RESIDENT });
    flow_start(&flow, &rig);
    for (struct caller *caller = callers; caller < callers + COUNT_OF(callers); caller++) {
        pthread_t thread;
        MUST_EQUAL(pthread_create(&thread, NULL, make_call, caller), 0);
        sleep_ns(30 * MILLISECOND);
        flow_await_progress(&flow);
        cr_assert(!__atomic_load_n(&caller->returned, __ATOMIC_RELAXED));
        MUST(rk_gpu_suspend(rig.runtime, PATIENCE));
        MUST_EQUAL(pthread_join(thread, NULL), 0);
        MUST_EQUAL(caller->result, 0);
        MUST(rk_gpu_resume(rig.runtime));
        flow_await_progress(&flow);
    }
    flow_stop(&flow);
    finish_rig(&rig);
}

static const struct rig_opts short_lease = { .runtime.lease_ns = 3 * MILLISECOND };

Test(two_runtimes, open_run_and_close_beside_each_other)
{
    struct rig rigs[2];
    struct flow flows[2];
    for (int at = 0; at < 2; at++) {
        rigs[at] = open_rig(&number_module, "recount", &short_lease);
        flow_start(&flows[at], &rigs[at]);
    }
    for (int at = 0; at < 2; at++) {
        flow_await_progress(&flows[at]);
        uint64_t echoed = flow_stop(&flows[at]);
        MUST_EQUAL(finish_rig(&rigs[at]).block.messages_processed, echoed);
    }
}

Test(two_runtimes, the_second_cannot_share_a_gpu_with_a_resident_one)
{
    struct rig rig =
        open_rig(&number_module, "recount", &(struct rig_opts){ .runtime.residency = RK_RESIDENT });
    echo_numbers(&rig, 0, 3);
    check_fallback(&number_module, 0, "lease both");
    echo_numbers(&rig, 3, 6);
    finish_rig(&rig);
}

Test(two_runtimes, a_resident_one_may_follow_one_that_has_closed)
{
    for (int round = 0; round < 2; round++) {
        struct rig rig = open_rig(&number_module, "recount",
                                  &(struct rig_opts){ .runtime.residency = RK_RESIDENT });
        echo_numbers(&rig, 0, 3);
        finish_rig(&rig);
    }
}

Test(blocking_launches, are_refused_with_the_remedy)
{
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    check_fallback(&number_module, 0, "CUDA_LAUNCH_BLOCKING");
}

Test(blocking_launches, set_to_0_are_no_obstacle)
{
    setenv("CUDA_LAUNCH_BLOCKING", "0", 1);
    struct rig rig = open_rig(&number_module, "recount", NULL);
    echo_numbers(&rig, 0, 3);
    finish_rig(&rig);
}
