/* Random graphs against a sequential reference.
 *
 * RK_GRAPH_SEEDS=7 runs one graph and RK_GRAPH_SEEDS=1-500 many. Either prints each graph before
 * it runs, for a crash leaves no other trace. Without it, the seeds follow from GPUSIM_SEED. */
#include "run.h"
#include "support/support.h"

/* The simulated GPU is slow, so it gets fewer graphs and shorter streams. */
enum { GPU_GRAPHS = 2, GPU_MESSAGES = 100, OPENCL_GRAPHS = 8, CPU_GRAPHS = 60, CPU_MESSAGES = 300 };
enum { SEEDS_APART = 1000, LONG_ONE_IN = 8, LONG_FACTOR = 6 };

enum placement { ALIKE, MIXED, SPREAD };

static void check_graph(uint64_t seed, enum placement placement, bool announce)
{
    struct run *run = calloc(1, sizeof *run);
    cr_assert(run);
    const uint32_t messages = is_on_device() ? GPU_MESSAGES : CPU_MESSAGES;
    const bool is_long = happens(mix(seed, 0), LONG_ONE_IN);
    make_plan(&run->plan, seed, is_long ? LONG_FACTOR * messages : messages, placement == MIXED);
    run->is_spread = placement == SPREAD;
    if (is_long) /* a short lease gives the simulator a launch for each message */
        run->plan.lease_ns = 0;
    work_out(&run->plan, &run->reference);
    if (announce)
        print_plan(stderr, &run->plan);
    build_graph(run);
    run_traffic(run);
    judge_run(run);
    close_run(run);
    free(run);
}

static void check_graphs(enum placement placement)
{
    const char *chosen = getenv("RK_GRAPH_SEEDS");
    uint64_t first = test_seed() * SEEDS_APART + (placement ? SEEDS_APART / 2 / placement : 0);
    const uint64_t graphs = backend_under_test() == RK_BACKEND_OPENCL ? OPENCL_GRAPHS
                            : is_on_device()                          ? GPU_GRAPHS
                                                                      : CPU_GRAPHS;
    uint64_t last = first + graphs - 1;
    if (chosen) {
        char *rest;
        first = last = strtoull(chosen, &rest, 10);
        if (*rest == '-')
            last = strtoull(rest + 1, &rest, 10);
        cr_assert(*chosen && !*rest && first <= last, "RK_GRAPH_SEEDS is N or FIRST-LAST");
    }
    for (uint64_t seed = first; seed - first <= last - first; seed++)
        check_graph(seed, placement, chosen);
}

Test(random_graphs, on_one_back_end_match_the_reference)
{
    check_graphs(ALIKE);
}

Test(random_graphs, across_both_back_ends_match_the_reference)
{
    if (!is_on_device())
        cr_skip_test("a mix needs a device");
    check_graphs(MIXED);
}

Test(random_graphs, spread_over_several_devices_match_the_reference)
{
    if (backend_under_test() != RK_BACKEND_CUDA)
        cr_skip_test("several devices need RK_BACKEND=cuda");
    MUST(setenv("GPUSIM_DEVICES", "2", 1));
    require_simulator();
    check_graphs(SPREAD);
}
