/* Drivers and devices that refuse. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "fallback.h"

static void set_knob(const char *name, const char *value)
{
    setenv(name, value, 1);
    require_simulator();
}

#define FALLS_BACK(name, knob, value, words)      \
    Test(fallback, name)                          \
    {                                             \
        set_knob(knob, value);                    \
        check_fallback(&number_module, 0, words); \
    }

/* clang-format off */
FALLS_BACK(from_an_old_driver, "GPUSIM_DRIVER_VERSION", "11080", "version 11.8")
FALLS_BACK(from_an_old_gpu, "GPUSIM_ATTRIBUTE", "75:7,76:0", "sm_70; use one of Turing")
FALLS_BACK(from_a_driver_without_devices, "GPUSIM_DEVICES", "0", "CUDA_VISIBLE_DEVICES")
FALLS_BACK(from_a_mismatched_driver, "GPUSIM_FAIL", "cuInit:803", "kernel module differ")
FALLS_BACK(from_a_busy_device, "GPUSIM_FAIL", "cuDevicePrimaryCtxRetain:46", "nvidia-smi -c")
FALLS_BACK(from_a_refused_stream, "GPUSIM_FAIL", "cuStreamCreate:2", "cuStreamCreate")
FALLS_BACK(from_a_refused_module, "GPUSIM_FAIL", "cuModuleLoadData:209", "architecture")
FALLS_BACK(from_a_refused_cooperative_launch, "GPUSIM_FAIL", "cuLaunchCooperativeKernel:801",
           "cuLaunchCooperativeKernel")
FALLS_BACK(from_a_full_device, "GPUSIM_FAIL", "cuMemAlloc:2", "free some GPU memory")
FALLS_BACK(from_no_pinned_memory, "GPUSIM_FAIL", "cuMemHostRegister:801,cuMemHostAlloc:2", "pinned")
FALLS_BACK(from_a_device_that_maps_no_host_memory, "GPUSIM_ATTRIBUTE", "19:0", "map host memory")
FALLS_BACK(from_a_device_without_cooperative_launch, "GPUSIM_ATTRIBUTE", "95:0", "cooperative")
/* clang-format on */

Test(fallback, from_a_device_that_is_not_there)
{
    check_fallback(&number_module, 999, "choose one that");
}

/* The module has only PTX. That it gets as far as loading shows that CUDA 12.0 has every call that
 * rk cannot do without. */
Test(fallback, from_a_driver_that_is_older_than_the_compiler)
{
    if (!strcmp(NVCC_VERSION, "12.0"))
        cr_skip_test("every driver that rk accepts can compile this PTX");
    set_knob("GPUSIM_DRIVER_VERSION", "12000");
    check_fallback(&number_module, 0, "upgrade the driver, or build with");
}

#define NEEDS_NEW_PROCESS(error) \
    FALLS_BACK(from_error_##error, "GPUSIM_FAIL", "cuStreamCreate:" #error, "only a new process")
NEEDS_NEW_PROCESS(214)
NEEDS_NEW_PROCESS(226)
NEEDS_NEW_PROCESS(700)
NEEDS_NEW_PROCESS(702)
NEEDS_NEW_PROCESS(710)
NEEDS_NEW_PROCESS(721)
NEEDS_NEW_PROCESS(810)
NEEDS_NEW_PROCESS(911)

Test(fallback, from_hidden_devices)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    check_fallback(&number_module, 0, "CUDA_VISIBLE_DEVICES");
}

Test(fallback, is_not_taken_when_the_gpu_works)
{
    setenv("RK_BACKEND", "auto", 1);
    struct rig rig = open_rig(&number_module, "recount", NULL);
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    cr_assert_str_empty(stats.fallback);
    cr_assert_str_not_empty(stats.device);
    echo_numbers(&rig, 0, 3);
    MUST_EQUAL(finish_rig(&rig).backend, RK_BACKEND_CUDA);
}

Test(fallback, is_not_needed_when_the_driver_will_not_pin_pages)
{
    set_knob("GPUSIM_FAIL", "cuMemHostRegister:801");
    struct rig rig = open_rig(&number_module, "recount", NULL);
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    cr_assert(strstr(stats.notes, "will not pin"), "the notes are '%s'", stats.notes);
    send_numbers(rig.sender, 0, 300);
    expect_numbers(rig.receiver, 0, 300);
    MUST_EQUAL(finish_rig(&rig).backend, RK_BACKEND_CUDA);
}

Test(fallback, every_note_on_the_gpu_is_kept_with_its_remedy)
{
    setenv("GPUSIM_WATCHDOG_MS", "600000", 1);
    set_knob("GPUSIM_FAIL", "cuMemHostRegister:801");
    struct rig rig =
        open_rig(&number_module, "recount", &(struct rig_opts){ .runtime.residency = RK_RESIDENT });
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    cr_assert(strstr(stats.notes, "drives no display") && strstr(stats.notes, "any sandbox"),
              "the notes are '%s'", stats.notes);
    finish_rig(&rig);
}

static long locked_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    cr_assert(status);
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, "VmLck:", strlen("VmLck:")))
            kib = strtol(line + strlen("VmLck:"), NULL, 10);
    MUST_EQUAL(fclose(status), 0);
    return kib;
}

/* Runs on a GPU that uses the host's page tables, and returns how much was locked meanwhile. */
static long run_with_limit_on_locking(rlim_t bytes)
{
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }))
        cr_skip_test("the hard limit on locked memory is too low");
    set_knob("GPUSIM_ATTRIBUTE", "100:1");
    struct rig rig = open_rig(&number_module, "recount", NULL);
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    cr_assert(strstr(stats.notes, "ulimit -l"), "the notes are '%s'", stats.notes);
    echo_numbers(&rig, 0, 3);
    long kib = locked_kib();
    MUST_EQUAL(finish_rig(&rig).backend, RK_BACKEND_CUDA);
    return kib;
}

Test(fallback, pages_are_locked_where_registering_does_not_lock_them)
{
    static char page[1];
    if (mlock(page, sizeof page) || locked_kib() <= 0 || munlock(page, sizeof page))
        cr_skip_test("mlock does nothing here, as under a sanitizer");
    cr_assert_gt(run_with_limit_on_locking(1 << 20), 0);
    MUST_EQUAL(locked_kib(), 0);
}

Test(fallback, is_not_needed_when_pages_cannot_be_locked)
{
    (void)run_with_limit_on_locking(0);
}

Test(fallback, an_actor_too_large_for_the_device_is_refused_and_the_rest_run_on)
{
    set_knob("GPUSIM_MEMORY_MB", "16");
    struct rig rig = open_rig(&number_module, "recount", NULL);
    rk_actor_opts opts = { .size = sizeof opts, .keys = 1 << 20 };
    rk_actor *actor;
    send_numbers(rig.sender, 0, 5);
    MUST_FAIL(rk_spawn(rig.runtime, "recount", &opts, &actor), -ENOMEM, "fewer keys");
    expect_numbers(rig.receiver, 0, 5);
    echo_numbers(&rig, 5, 8);
    MUST_EQUAL(runtime_stats(rig.runtime).state, RK_RUNNING);
    finish_rig(&rig);
}
