/* Actors bound to memory that the program allocated in the primary context. */
#include "program.h"

extern const rk_module buffer_module;

/* The two copies differ, so a result tells which of them was used. */
enum { ENTRIES = 16, ON_DEVICE = 1000, ON_HOST = 2000 };

static uint32_t host_table[ENTRIES], host_marks[ENTRIES];
static rk_buffer_binding bindings[2];

static void fill_device_table(uint32_t first)
{
    uint32_t table[ENTRIES];
    for (uint32_t at = 0; at < ENTRIES; at++)
        table[at] = first + at;
    MUST_CU(cuMemcpyHtoD(bindings[0].device, table, sizeof table));
    MUST_CU(cuCtxSynchronize());
}

static void allocate_on_device(int ordinal)
{
    use_cuda(ordinal);
    MUST_CU(cuMemAlloc(&bindings[0].device, sizeof host_table));
    MUST_CU(cuMemAlloc(&bindings[1].device, sizeof host_marks));
    fill_device_table(ON_DEVICE);
}

static void add_host_copies(void)
{
    for (uint32_t at = 0; at < ENTRIES; at++)
        host_table[at] = ON_HOST + at;
    bindings[0].host = host_table;
    bindings[1].host = host_marks;
}

static rk_actor_opts bound_on(rk_backend backend)
{
    return (rk_actor_opts){
        .size = sizeof(rk_actor_opts), .backend = backend, .buffers = bindings, .buffer_count = 2
    };
}

static struct rig open_bound(rk_backend backend, uint32_t device)
{
    return open_rig(&buffer_module, "look_up",
                    &(struct rig_opts){ .runtime.device = device, .actor = bound_on(backend) });
}

static void look_up_all(const struct rig *rig, uint32_t first)
{
    for (uint32_t at = 0; at < ENTRIES; at++)
        MUST(rk_send(rig->sender, 0, &at, sizeof at, PATIENCE));
    for (uint32_t at = 0, found; at < ENTRIES; at++) {
        receive(rig->receiver, &found, sizeof found);
        MUST_EQUAL(found, first + at);
    }
}

static void check_device_marks(uint32_t first)
{
    uint32_t marks[ENTRIES];
    MUST_CU(cuMemcpyDtoHAsync(marks, bindings[1].device, sizeof marks, NULL));
    MUST_CU(cuCtxSynchronize());
    for (uint32_t at = 0; at < ENTRIES; at++)
        MUST_EQUAL(marks[at], ~(first + at));
}

Test(buffers, on_the_device_are_read_and_written_and_outlive_the_runtime)
{
    allocate_on_device(0);
    struct rig rig = open_bound(RK_BACKEND_AUTO, 0);
    look_up_all(&rig, ON_DEVICE);
    finish_rig(&rig);
    check_device_marks(ON_DEVICE);
    MUST_CU(cuMemFree(bindings[0].device));
}

Test(buffers, may_be_read_and_rewritten_during_a_suspension)
{
    allocate_on_device(0);
    struct rig rig = open_bound(RK_BACKEND_AUTO, 0);
    look_up_all(&rig, ON_DEVICE);
    MUST(rk_gpu_suspend(rig.runtime, PATIENCE));
    check_device_marks(ON_DEVICE);
    fill_device_table(7);
    MUST(rk_gpu_resume(rig.runtime));
    look_up_all(&rig, 7);
    finish_rig(&rig);
}

Test(buffers, with_host_copies_serve_either_back_end)
{
    allocate_on_device(0);
    add_host_copies();
    struct rig rig = open_bound(RK_BACKEND_AUTO, 0);
    look_up_all(&rig, ON_DEVICE);
    finish_rig(&rig);
    MUST_EQUAL(host_marks[1], 0);

    rig = open_bound(RK_BACKEND_SIMD, 0);
    look_up_all(&rig, ON_HOST);
    finish_rig(&rig);
    MUST_EQUAL(host_marks[1], ~(uint32_t)(ON_HOST + 1));
    check_device_marks(ON_DEVICE);
}

Test(buffers, without_host_copies_keep_an_actor_off_the_workers)
{
    allocate_on_device(0);
    setenv("RK_BACKEND", "simd", 1);
    rk_runtime *runtime = open_runtime(&buffer_module, NULL);
    rk_actor_opts opts = bound_on(RK_BACKEND_AUTO);
    rk_actor *actor;
    MUST_FAIL(rk_spawn(runtime, "look_up", &opts, &actor), -ENODEV, "no host copy");
    MUST(rk_close(runtime));
}

Test(buffers, without_device_addresses_keep_an_actor_off_the_gpu)
{
    add_host_copies();
    setenv("RK_BACKEND", "auto", 1);
    struct rig rig = open_bound(RK_BACKEND_AUTO, 0);
    rk_actor_opts opts = bound_on(RK_BACKEND_CUDA);
    rk_actor *actor;
    MUST_FAIL(rk_spawn(rig.runtime, "look_up", &opts, &actor), -ENODEV, "no device address");
    look_up_all(&rig, ON_HOST);
    finish_rig(&rig);
}

Test(buffers, may_be_on_a_second_device)
{
    int devices = 0;
    setenv("GPUSIM_DEVICES", "2", 1);
    use_cuda(0);
    MUST_CU(cuDeviceGetCount(&devices));
    if (devices < 2)
        cr_skip_test("this needs two GPUs");
    allocate_on_device(1);
    struct rig rig = open_bound(RK_BACKEND_AUTO, 1);
    look_up_all(&rig, ON_DEVICE);
    finish_rig(&rig);
    check_device_marks(ON_DEVICE);
}
