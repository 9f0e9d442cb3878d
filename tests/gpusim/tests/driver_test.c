/* The driver's calls: what any driver does, the knobs, and the blocking that a driver may do. */
#include "harness.h"
#include "kernels.h"

#include <pthread.h>
#include <stdlib.h>

Test(conformance, look_up_depends_on_the_version)
{
    void *old, *newest, *unknown = &old;
    int version;
    open_driver();
    OK(cu.DriverGetVersion(&version));
    OK(cu.GetProcAddress("cuCtxSynchronize", &old, 12000, 0, NULL));
    OK(cu.GetProcAddress("cuCtxSynchronize", &newest, version, 0, NULL));
    cr_expect(old == (void *)cu.CtxSynchronize && newest && (newest != old) == (version >= 13000));
    OK(cu.GetProcAddress("cuNoSuchCall", &unknown, version, 0, NULL));
    cr_expect_null(unknown);
    EXPECT_RESULT(cu.GetProcAddress("cuInit", &old, version + 10, 0, NULL),
                  CUDA_ERROR_INVALID_VALUE);
    const char *name;
    OK(cu.GetErrorName(CUDA_ERROR_ILLEGAL_ADDRESS, &name));
    cr_expect_str_eq(name, "CUDA_ERROR_ILLEGAL_ADDRESS");
    EXPECT_RESULT(cu.DeviceGetCount(&version), CUDA_ERROR_NOT_INITIALIZED);
}

static void *allocate_without_context(void *result)
{
    CUdeviceptr address;
    *(CUresult *)result = cu.MemAlloc(&address, 1);
    return NULL;
}

Test(conformance, a_context_is_current_in_one_thread)
{
    pthread_t thread;
    CUresult result;
    open_gpu(NULL);
    cr_assert_eq(pthread_create(&thread, NULL, allocate_without_context, &result), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    EXPECT_RESULT(result, CUDA_ERROR_INVALID_CONTEXT);
}

Test(conformance, copies_and_memsets)
{
    static uint32_t words[400000];
    CUdeviceptr base;
    size_t size;
    unsigned type;
    open_gpu(NULL);
    CUdeviceptr a = device_zeros(sizeof words), b = device_zeros(sizeof words);
    words[COUNT_OF(words) - 1] = 77;
    OK(cu.MemcpyHtoD(a, words, sizeof words));
    OK(cu.MemsetD32(a + 4, 0x01020304, 2000));
    OK(cu.MemsetD8(a + 5, 0xff, 2));
    OK(cu.MemcpyDtoD(b, a, sizeof words));
    words[COUNT_OF(words) - 1] = 0;
    OK(cu.MemcpyDtoH(words, b, sizeof words));
    cr_expect(words[0] == 0 && words[1] == 0x01ffff04 && words[2000] == 0x01020304);
    cr_expect(words[2001] == 0 && words[COUNT_OF(words) - 1] == 77);
    OK(cu.MemGetAddressRange(&base, &size, b + 100));
    cr_expect(base == b && size == sizeof words);
    OK(cu.PointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, b + 100));
    cr_expect_eq(type, CU_MEMORYTYPE_DEVICE);
    EXPECT_RESULT(cu.MemAlloc(&a, (size_t)1 << 46), CUDA_ERROR_OUT_OF_MEMORY);
}

Test(conformance, pinned_and_registered_memory)
{
    CUdeviceptr address;
    struct gate *gate;
    open_gpu(protocols_image);
    void *memory = mapped_zeros(4096, &address);
    EXPECT_RESULT(cu.MemHostRegister(memory, 4096, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    OK(cu.MemHostUnregister(memory));
    EXPECT_RESULT(cu.MemHostUnregister(memory), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    OK(cu.MemHostAlloc((void **)&gate, sizeof *gate, CU_MEMHOSTALLOC_DEVICEMAP));
    OK(cu.MemHostGetDevicePointer(&address, gate, 0));
    OK(run("open_gate", 1, 1, address));
    cr_expect_eq(gate->go, 1);
    OK(cu.MemFreeHost(gate));
}

Test(conformance, a_cooperative_grid_must_fit)
{
    int per_sm;
    open_gpu(features_image);
    CUfunction kernel = kernel_named("number_threads");
    OK(cu.OccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, kernel, 256, 0));
    unsigned most = per_sm * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    CUdeviceptr out = device_zeros(sizeof(uint32_t) * 256 * most);
    EXPECT_RESULT(
        cu.LaunchCooperativeKernel(kernel, most + 1, 1, 1, 256, 1, 1, 0, NULL, (void *[]){ &out }),
        CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    OK(run("number_threads", most, 256, out));
}

static struct {
    struct gate *gate;
    CUdeviceptr address;
    CUstream stream;
    CUfunction wait, open;
} waiter;

static void launch(CUfunction kernel, CUstream stream)
{
    OK(cu.LaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){ &waiter.address }, NULL));
}

static void prepare_waiter(void)
{
    open_gpu(protocols_image);
    waiter.gate = mapped_zeros(sizeof *waiter.gate, &waiter.address);
    waiter.stream = new_stream();
    waiter.wait = kernel_named("wait_at_gate");
    waiter.open = kernel_named("open_gate");
}

static void start_waiter(void)
{
    *waiter.gate = (struct gate){ 0 };
    launch(waiter.wait, waiter.stream);
    OK(await_word(waiter.stream, &waiter.gate->ready, 1, 10) ? CUDA_SUCCESS : CUDA_ERROR_TIMEOUT);
}

static void release_waiter(void)
{
    __atomic_store_n(&waiter.gate->go, 1, __ATOMIC_RELEASE);
}

TestSuite(driver, .init = need_simulator);

Test(driver, kernels_in_different_streams_run_together)
{
    prepare_waiter();
    start_waiter();
    launch(waiter.open, NULL);
    OK(cu.CtxSynchronize());
    cr_expect_eq(waiter.gate->result, 1);
}

Test(driver, the_default_stream_waits_for_blocking_streams)
{
    prepare_waiter();
    OK(cu.StreamCreate(&waiter.stream, CU_STREAM_DEFAULT));
    start_waiter();
    launch(waiter.open, NULL);
    cr_expect_not(await_word(NULL, &waiter.gate->go, 1, 0.05));
    release_waiter();
    OK(cu.StreamSynchronize(NULL));
}

Test(driver, a_kernel_may_not_start_until_the_host_asks)
{
    prepare_waiter();
    bool held = false;
    for (int attempt = 0; attempt < 30 && !held; attempt++) {
        uint64_t launches = totals().launches;
        launch(waiter.open, waiter.stream);
        sleep_us(20000);
        held = totals().launches == launches;
        while (cu.StreamQuery(waiter.stream) == CUDA_ERROR_NOT_READY)
            sleep_us(100);
    }
    cr_expect(held);
}

enum call { ALLOCATE, REGISTER, LOAD_MODULE, LOAD_KERNEL, QUERY };

struct caller {
    enum call call;
    pthread_t thread;
    uint32_t is_calling, has_returned;
};

static void *make_call(void *argument)
{
    struct caller *caller = argument;
    CUdeviceptr address;
    CUmodule another;
    OK(cu.CtxSetCurrent(context));
    __atomic_store_n(&caller->is_calling, 1, __ATOMIC_RELEASE);
    switch (caller->call) {
    case ALLOCATE:
        OK(cu.MemAlloc(&address, 1));
        break;
    case REGISTER:
        mapped_zeros(4096, &address);
        break;
    case LOAD_MODULE:
        OK(cu.ModuleLoadData(&another, features_image));
        break;
    case LOAD_KERNEL:
        kernel_named("meet");
        break;
    case QUERY:
        OK(cu.StreamQuery(NULL));
        break;
    }
    __atomic_store_n(&caller->has_returned, 1, __ATOMIC_RELEASE);
    return NULL;
}

static bool blocks(struct caller *caller, unsigned patience_ms)
{
    cr_assert_eq(pthread_create(&caller->thread, NULL, make_call, caller), 0);
    while (!__atomic_load_n(&caller->is_calling, __ATOMIC_ACQUIRE))
        sleep_us(100);
    for (; patience_ms > 0 && !__atomic_load_n(&caller->has_returned, __ATOMIC_ACQUIRE);
         patience_ms--)
        sleep_us(1000);
    return patience_ms == 0;
}

Test(driver, calls_block_behind_a_kernel_and_loads_block_other_threads)
{
    prepare_waiter();
    for (enum call call = ALLOCATE; call < QUERY; call++) {
        struct caller first = { .call = call }, second = { .call = QUERY };
        bool is_load = call >= LOAD_MODULE;
        start_waiter();
        cr_expect(blocks(&first, 100), "call %d", call);
        cr_expect_eq(blocks(&second, is_load ? 50 : 5000), is_load, "call %d", call);
        release_waiter();
        cr_assert(pthread_join(first.thread, NULL) == 0 && pthread_join(second.thread, NULL) == 0);
    }
}

Test(driver, the_watchdog_kills_a_long_kernel)
{
    set_knob("GPUSIM_WATCHDOG_MS", "30");
    prepare_waiter();
    cr_expect_eq(attribute(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT), 1);
    launch(waiter.wait, waiter.stream);
    EXPECT_RESULT(cu.CtxSynchronize(), CUDA_ERROR_LAUNCH_TIMEOUT);
}

Test(driver, a_blocking_launch_returns_after_the_kernel)
{
    set_knob("CUDA_LAUNCH_BLOCKING", "1");
    set_knob("GPUSIM_WATCHDOG_MS", "30");
    prepare_waiter();
    EXPECT_RESULT(cu.LaunchKernel(waiter.wait, 1, 1, 1, 1, 1, 1, 0, waiter.stream,
                                  (void *[]){ &waiter.address }, NULL),
                  CUDA_ERROR_LAUNCH_TIMEOUT);
}

Test(driver, knobs_shape_the_device_and_fail_calls)
{
    CUdeviceptr address;
    size_t free_bytes, total;
    int version;
    set_knob("GPUSIM_SMS", "3");
    set_knob("GPUSIM_MEMORY_MB", "2");
    set_knob("GPUSIM_DRIVER_VERSION", "12080");
    set_knob("GPUSIM_ATTRIBUTE", "99:0,31:7");
    set_knob("GPUSIM_FAIL", "cuMemFree:801,cuMemAlloc:2@2");
    open_gpu(NULL);
    OK(cu.DriverGetVersion(&version));
    cr_expect_eq(version, 12080);
    cr_expect_eq(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 3);
    cr_expect_eq(attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS), 7);
    EXPECT_RESULT(cu.MemHostRegister(&version, 4, 0), CUDA_ERROR_NOT_SUPPORTED);
    OK(cu.MemAlloc(&address, 1 << 20));
    OK(cu.MemGetInfo(&free_bytes, &total));
    cr_expect(total == 2 << 20 && free_bytes <= 1 << 20);
    EXPECT_RESULT(cu.MemAlloc(&address, 1), CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_RESULT(cu.MemFree(address), CUDA_ERROR_NOT_SUPPORTED);
    OK(cu.MemFreeHost(NULL));
}

static int initialise_with(const void *argument)
{
    const char *const *knob = argument;
    set_knob(knob[0], knob[1]);
    open_driver();
    return cu.Init(0);
}

Test(driver, initialisation_can_fail)
{
    cr_expect_eq(in_child(initialise_with, (char *[]){ "GPUSIM_DEVICES", "0" }, 1).status, 100);
    cr_expect_eq(in_child(initialise_with, (char *[]){ "CUDA_VISIBLE_DEVICES", "" }, 1).status,
                 100);
    cr_expect_eq(in_child(initialise_with, (char *[]){ "GPUSIM_FAIL", "cuInit:34" }, 1).status, 34);
    expect_abort(in_child(initialise_with, (char *[]){ "GPUSIM_FAULT", "eec@1" }, 1),
                 "GPUSIM_FAULT");
    expect_abort(in_child(initialise_with, (char *[]){ "GPUSIM_SMS", "4x" }, 1), "GPUSIM_SMS");
}

static int query_stream(const void *unused)
{
    (void)unused;
    return cu.Init(0) == CUDA_ERROR_NOT_INITIALIZED ? cu.StreamQuery(waiter.stream) : 0;
}

Test(driver, a_forked_child_is_refused)
{
    prepare_waiter();
    start_waiter();
    cr_expect_eq(in_child(query_stream, NULL, 1).status, CUDA_ERROR_NOT_INITIALIZED);
    release_waiter();
    OK(cu.CtxSynchronize());
}

static int exit_while_running(const void *unused)
{
    (void)unused;
    prepare_waiter();
    start_waiter();
    exit(7);
}

Test(driver, a_process_can_exit_with_a_kernel_running)
{
    double began = seconds();
    cr_expect_eq(in_child(exit_while_running, NULL, 1).status, 7);
    cr_expect_lt(seconds() - began, PATIENCE_NS / 2e9);
}
