/* rkctl load on PoCL, as the CPU that it is and as the GPU that the layer makes it seem. */
#include "looks.h"

#define TINY "--workload=conv2d --size=64 --threads=1 --deterministic --duration=0.01 "

TestSuite(load, .init = prepare_runs_without_gpu, .fini = stats_folder_remove);

Test(load, a_cpu_device_runs_when_asked_for_and_never_passes_for_a_gpu)
{
    json_t *report = load_report(TINY "--backend=opencl --load=stress");
    cr_expect_str_eq(text_at(report, "backend"), "opencl");
    cr_expect_gt(number_at(report, "messages"), 0);
    cr_expect(json_is_null(json_at(report, "device")) && json_is_null(json_at(report, "isa")));
    cr_expect(json_is_false(json_at(report, "parts.0.on_gpu")));
    cr_expect_str_eq(text_at(report, "opencl.type"), "CPU");
    const char *text = load(TINY "--backend=opencl").out;
    expect_holds(text, "opencl:0: the CPU ");
    expect_holds(text, "not a GPU's figures");
}

Test(load, all_takes_a_cpu_device_only_if_the_environment_says_so)
{
    cr_expect_str_eq(text_at(load_report(TINY), "backend"), "simd");
    MUST(setenv("RK_BACKEND", "opencl", 1));
    json_t *report = load_report(TINY);
    cr_expect_str_eq(text_at(report, "backend"), "all");
    cr_expect_str_eq(text_at(report, "backends.1"), "opencl");
    cr_expect(json_is_null(json_at(report, "device")));
}

Test(load, all_takes_a_gpu_that_reaches_only_its_own_buffers_and_fills_its_units)
{
    make_it_look("gpu no-system-memory");
    MUST(setenv("POCL_CPU_MAX_CU_COUNT", "3", 1));
    MUST(setenv("RK_RESIDENCY", "event-driven", 1)); /* three groups that poll need three cores */
    json_t *report = load_report(TINY "--load=stress");
    cr_expect_str_eq(text_at(report, "parts.1.backend"), "opencl");
    cr_expect_gt(number_at(report, "parts.1.messages"), 0);
    MUST_EQUAL(number_at(report, "parts.1.shards"), 3);
    cr_expect(json_is_true(json_at(report, "parts.1.on_gpu")));
    cr_expect(json_is_string(json_at(report, "device")));
    cr_expect_str_eq(text_at(report, "device"), text_at(report, "opencl.name"));
}

Test(load, a_device_without_buffers_is_refused_or_left_out)
{
    make_it_look("gpu no-fine-grain");
    expect_refusal(load(TINY "--backend=opencl"), 3, "no fine-grained shared memory");
    json_t *report = load_report(TINY);
    cr_expect_str_eq(text_at(report, "backend"), "simd");
    expect_holds(text_at(report, "fallback"), "fine-grained shared memory");
}

Test(load, a_device_that_is_not_there_or_is_overruled_is_an_error)
{
    expect_refusal(load(TINY "--backend=opencl --device=9"), 3, "there is no opencl:9");
    MUST(setenv("RK_BACKEND", "simd", 1));
    expect_refusal(load(TINY "--backend=opencl"), 3, "RK_BACKEND is set to simd");
    MUST(setenv("RK_BACKEND", "opencl", 1));
    expect_refusal(load(TINY "--backend=cuda"), 3, "RK_BACKEND is set to opencl");
}

Test(load, opencl_never_stands_in_for_the_cuda_of_a_baseline)
{
#define PART(backend) "\"workload\": \"conv2d\", \"backend\": \"" backend "\", \"gflops\": 1e-9"
    MUST(setenv("RK_BACKEND", "opencl", 1));
    struct path path =
        save("cuda", "{" PART("all") ", \"parts\": [{" PART("simd") "}, {" PART("cuda") "}]}");
    expect_refusal(load(TINY "--load=stress --baseline=%s", path.text), 2, "it ran on cuda");
    path =
        save("opencl", "{" PART("all") ", \"parts\": [{" PART("simd") "}, {" PART("opencl") "}]}");
    json_t *report = load_report(TINY "--load=stress --baseline=%s", path.text);
    cr_expect_str_eq(text_at(report, "baseline.2.backend"), "opencl");
}
