/* What the workloads declare and profile. */
#include <dirent.h>

#include "kit.h"
#include "workloads/blas.h"

static rk_tile_stats tiles_of(rk_actor *actor, rk_tile_level level)
{
    rk_tile_stats tiles = { .size = sizeof tiles };
    MUST(rk_get_tile_stats(actor, level, &tiles));
    return tiles;
}

static rk_pipeline_stats pipeline_of(rk_actor *actor)
{
    rk_pipeline_stats pipeline = { .size = sizeof pipeline };
    MUST(rk_get_pipeline_stats(actor, &pipeline));
    return pipeline;
}

Test(figures, of_work_and_of_each_level_of_tiles_add_up_to_the_job)
{
    const struct {
        rk_workload_job job;
        uint64_t operations, floats, elements;
        int levels;
    } cases[RK_WORKLOADS] = {
        [RK_GEMM] = { { 130, 3, 2 }, 1560, 260 + 6 + 390, 390, 1 },
        [RK_CONV2D] = { { 35, 10, 3 }, 4752, 350 + 9 + 264, 264, 2 },
        [RK_ATTENTION] = { { 33, 5, 2 }, 1320, 66 + 10 + 10 + 66, 165, 3 },
        [RK_BANDWIDTH] = { { 9, 1000 }, 18000, 27000, 9000, 1 },
        [RK_ELEMENTWISE] = { { 9, 1000 }, 27000, 36000, 9000, 1 },
        [RK_REDUCTION] = { { 9, 1000 }, 9000, 9001, 9000, 1 },
    };
    rk_runtime *runtime = start_runtime(&workload_module);
    for (rk_workload workload = 0; workload < RK_WORKLOADS; workload++) {
        struct bench bench;
        open_bench(runtime, (struct operands_spec){ workload, cases[workload].job }, &bench);
        rk_actor *actor = bench.rig.actor;
        MUST(rk_profile(actor, RK_PROFILER_ON));
        run_job(&bench);
        MUST(rk_drain(actor, PATIENCE));
        WAIT_UNTIL(pipeline_of(actor).operations);
        MUST_EQUAL(pipeline_of(actor).operations, cases[workload].operations);
        MUST_EQUAL(pipeline_of(actor).bytes, cases[workload].floats * sizeof(float));
        for (int level = 0; level < cases[workload].levels; level++) {
            if (backend_under_test() == RK_BACKEND_OPENCL) { /* no clock, and so no tiles */
                MUST_EQUAL(tiles_of(actor, level).elements, 0);
                continue;
            }
            WAIT_UNTIL(tiles_of(actor, level).elements == cases[workload].elements);
            MUST_EQUAL(tiles_of(actor, level).operations,
                       level == RK_TILE_MICRO ? 0 : cases[workload].operations);
        }
        close_bench(&bench);
    }
    MUST(rk_close(runtime));
}

Test(figures, of_a_size_are_the_largest_square_within_it)
{
    const uint32_t sides[][2] = { { 0, 0 },          { 1, 1 },          { 24, 4 },
                                  { 1048575, 1023 }, { 1048576, 1024 }, { UINT32_MAX, 65535 } };
    for (size_t at = 0; at < COUNT_OF(sides); at++) {
        MUST_EQUAL(rk_workload_job_of_size(RK_GEMM, sides[at][0]).depth, sides[at][1]);
        MUST_EQUAL(rk_workload_job_of_size(RK_CONV2D, sides[at][0]).depth, RK_MIN(sides[at][1], 5));
        MUST_EQUAL(rk_workload_job_of_size(RK_REDUCTION, sides[at][0]).columns, sides[at][0]);
    }
}

static int count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    cr_assert(tasks);
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}

Test(blas, loads_on_demand_starts_no_thread_and_leaves_the_environment_alone)
{
    if (on_cuda())
        cr_skip_test("the GPU needs no OpenBLAS");
    cr_assert_null(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD));
    setenv("OPENBLAS_NUM_THREADS", "2", 1);
    unsetenv("OPENBLAS_CORETYPE");
    int threads = count_threads();
    MUST(load_blas());
    MUST_EQUAL(count_threads(), threads);
    cr_assert_str_eq(getenv("OPENBLAS_NUM_THREADS"), "2");
    cr_assert_null(getenv("OPENBLAS_CORETYPE"));
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        cr_assert_str_eq(blas_kernel(),
                         __builtin_cpu_supports("avx512vl") ? "SkylakeX" : "Haswell");
#endif
}
