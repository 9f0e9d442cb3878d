/* Two devices: what each has to itself, and what passes between them. */
#include "harness.h"
#include "kernels.h"

#include <sys/mman.h>

static void simulate_two(void)
{
    set_knob("GPUSIM_DEVICES", "2");
    need_simulator();
}

TestSuite(devices, .init = simulate_two);

/* The harness then works on that device. */
static void switch_to(CUdevice device)
{
    OK(cu.DevicePrimaryCtxRetain(&context, device));
    OK(cu.CtxSetCurrent(context));
    OK(cu.ModuleLoadData(&module, protocols_image));
}

static CUstream start(const char *kernel, CUdeviceptr address)
{
    CUstream stream = new_stream();
    OK(cu.LaunchKernel(kernel_named(kernel), 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){ &address },
                       NULL));
    return stream;
}

Test(devices, memory_of_one_is_an_illegal_address_for_the_other_which_alone_is_lost)
{
    size_t free_on_first, free_on_second;
    open_gpu(protocols_image);
    CUdeviceptr address = device_zeros(1 << 20);
    OK(cu.MemGetInfo(&free_on_first, NULL));
    switch_to(1);
    OK(cu.MemGetInfo(&free_on_second, NULL));
    cr_expect_eq(free_on_second - free_on_first, 1 << 20);
    EXPECT_RESULT(run("open_gate", 1, 1, address), CUDA_ERROR_ILLEGAL_ADDRESS);
    switch_to(0);
    OK(run("open_gate", 1, 1, address));
    EXPECT_RESULT(cu.DevicePrimaryCtxRetain(&context, 1), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(devices, registered_memory_reaches_the_other_only_if_it_is_portable)
{
    CUdeviceptr portable, own, unused;
    open_gpu(protocols_image);
    struct gate *gate = mapped_zeros(sizeof *gate, &portable);
    void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    OK(cu.MemHostRegister(memory, 4096, CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(cu.MemHostGetDevicePointer(&own, memory, 0));
    switch_to(1);
    EXPECT_RESULT(cu.MemHostRegister(gate, sizeof *gate, CU_MEMHOSTREGISTER_DEVICEMAP),
                  CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    EXPECT_RESULT(cu.MemHostGetDevicePointer(&unused, memory, 0), CUDA_ERROR_INVALID_VALUE);
    OK(run("open_gate", 1, 1, portable));
    cr_expect_eq(gate->go, 1);
    EXPECT_RESULT(run("open_gate", 1, 1, own), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(devices, one_that_hangs_holds_up_nothing_of_the_other)
{
    CUdeviceptr address;
    open_gpu(protocols_image);
    struct gate *gate = mapped_zeros(sizeof *gate, &address);
    switch_to(1);
    CUstream stream = start("wait_at_gate", address);
    cr_assert(await_word(stream, &gate->ready, 1, 10));
    SIMULATOR(arm_fault_on, arm_fault_on)(1, GPUSIM_HANG, 0);
    switch_to(0);
    OK(cu.MemFree(device_zeros(4096)));
    OK(run("open_gate", 1, 1, address));
    cr_expect_eq(gate->go, 1);
    cr_expect_not(await_word(stream, &gate->result, 1, 0.05));
}

static int hand_over(const void *scopes)
{
    CUdeviceptr address;
    open_gpu(protocols_image);
    struct gate *gate = mapped_zeros(sizeof *gate, &address);
    gate->pair[0] = *(const enum hand_over *)scopes;
    CUstream taker = start("take_from_other_device", address);
    if (!await_word(taker, &gate->ready, 1, 10))
        return 1;
    switch_to(1);
    OK(cu.StreamSynchronize(start("hand_to_other_device", address)));
    return (int)gate->result;
}

Test(devices, a_hand_over_between_them_needs_system_scope)
{
    for (unsigned seed = 1; seed <= 3; seed++) {
        cr_expect_eq(in_child(hand_over, &(enum hand_over){ WIDE_ENOUGH }, seed).status, 7);
        expect_abort(in_child(hand_over, &(enum hand_over){ NARROW_RELEASE }, seed),
                     "of another device");
        expect_abort(in_child(hand_over, &(enum hand_over){ NARROW_ACQUIRE }, seed),
                     "of another device");
    }
}
