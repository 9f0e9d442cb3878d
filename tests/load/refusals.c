/* What rkctl load refuses before it runs. Each run would otherwise outlast the test. */
#include "runs.h"

TestSuite(refusals, .init = prepare_runs_without_gpu, .fini = stats_folder_remove);

Test(refusals, a_bad_flag_is_named)
{
    static const char *const cases[][2] = {
        { "--load=hard", "--load is idle, light, medium, heavy or stress, not 'hard'" },
        { "--workload=fft", "--workload is gemm, conv2d" },
        { "--backend=auto", "--backend is simd, cuda, opencl or all" },
        { "--size=1073741825", "from 1 to 1073741824" },
        { "--threads=0", "--threads is" },
        { "--refresh=0", "--refresh is" },
        { "--device=-1", "--device is" },
        { "--duration=nan", "--duration is" },
        { "--duration=0", "--duration is" },
        { "--size", "a value is missing after '--size'" },
        { "--speed=2", "bad option '--speed=2'" },
        { "gemm", "unexpected argument 'gemm'" },
        { "--config=/", "cannot read the config file '/'" },
        { "--config=/dev/zero", "larger than 1 MiB" },
        { "--fail-on-regression=5", "needs --baseline" },
        { "--fail-on-regression=-5", "is a percentage" },
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        expect_refusal(load("--duration=1000 %s", cases[at][0]), 2, cases[at][1]);
}

Test(refusals, a_bad_config_line_is_an_error_even_under_a_flag)
{
    struct path config = save("a.ini", "size = 4\nload = hard\n");
    expect_refusal(load("--duration=1000 --load=light --config=%s", config.text), 2,
                   "a.ini, line 2: load is");
}

Test(refusals, the_screen_needs_a_terminal)
{
    expect_refusal(load("--size=4"), 2, "--duration SECONDS or --json");
}

Test(refusals, cuda_needs_a_gpu)
{
    expect_refusal(load("--duration=1000 --backend=cuda"), 3, "the CUDA back end cannot start: ");
    MUST(setenv("RK_BACKEND", "simd", 1));
    expect_refusal(load("--duration=1000 --backend=cuda"), 3, "RK_BACKEND");
    MUST_EQUAL(stats_folder_entries(), 0);
}

Test(refusals, a_size_must_fit_the_memory)
{
    if (sysconf(_SC_PHYS_PAGES) >= (INT64_C(264) << 30) / sysconf(_SC_PAGESIZE))
        cr_skip_test("the largest size may fit this machine");
    expect_refusal(load("--duration=1000 --size=1073741824 --threads=64"), 2, "needs 264 GiB");
}
