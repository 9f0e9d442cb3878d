/* rkctl doctor with PoCL, and without any OpenCL. */
#include "looks.h"
#include "rkctl/findings.h"

TestSuite(doctor, .init = prepare_runs_without_gpu, .fini = stats_folder_remove);

Test(doctor, a_cpu_device_is_listed_and_tried_and_is_no_gpu)
{
    struct outcome run = rkctl("doctor", "--json", "--only", "opencl");
    cr_expect_eq(run.code, 0, "%s", run.out);
    expect_finding(run, "opencl/device", "ok", "opencl:0 is the CPU ", NULL);
    expect_finding(run, "opencl/device", "ok", "persistent; doubles: yes; buffers: yes", NULL);
    expect_finding(run, "opencl/start", "ok", "usable", NULL);
    expect_finding(run, "driver", "warning", "SIMD workers", NULL);
}

Test(doctor, nobody_with_an_opencl_gpu_is_told_of_having_none)
{
    make_it_look("gpu no-fine-grain");
    struct outcome run = rkctl("doctor", "--json", "--only", "opencl");
    expect_finding(run, "opencl/device", "ok", "each batch; doubles: yes; buffers: no", NULL);
    expect_finding(run, "opencl/start", "ok", "usable", NULL);
    const bool has_cuda_driver = !json_is_null(fact(run, "driver", "cuda_version"));
    expect_finding(run, "driver", has_cuda_driver ? "warning" : "ok", "the GPU opencl:0", NULL);
}

Test(doctor, an_unfit_device_comes_with_what_it_lacks)
{
    make_it_look("gpu no-generic-space");
    struct outcome run = rkctl("doctor", "--json", "--only", "opencl");
    cr_expect_eq(run.code, 0, "%s", run.out);
    expect_finding(run, "opencl/device", "skipped", "lacks the generic address space", "upgrade");
    expect_finding(run, "driver", "warning", "SIMD workers", NULL);
    MUST(setenv("RK_BACKEND", "opencl", 1));
    run = rkctl("doctor", "--json", "--only", "opencl");
    expect_finding(run, "opencl/device", "problem", "generic address space", "upgrade");
}

Test(doctor, having_no_opencl_is_a_problem_only_where_it_is_demanded)
{
    hide_opencl();
    expect_finding(rkctl("doctor", "--json", "--only", "opencl"), "opencl", "ok", "no devices",
                   NULL);
    MUST(setenv("RK_BACKEND", "opencl", 1));
    struct outcome run = rkctl("doctor", "--json", "--only", "environment");
    cr_expect_eq(run.code, 1);
    expect_finding(run, "opencl", "problem", "no devices", "OpenCL driver");
    expect_finding(run, "environment", "ok", "RK_BACKEND=opencl", NULL);
    expect_finding(run, "driver", "ok", "needs no CUDA", NULL);
}
