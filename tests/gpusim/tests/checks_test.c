/* Each check catches the mistake that it is for, and says where it was. */
#include "harness.h"

#include <string.h>

TestSuite(checks, .init = need_simulator);

struct mistake {
    const char *kernel, *words;
    unsigned blocks, threads;
    bool on_host;
    CUresult error;
};

static int make_mistake(const void *argument)
{
    const struct mistake *mistake = argument;
    CUdeviceptr address;
    CUcontext another;
    open_gpu(mistakes_image);
    if (mistake->on_host)
        mapped_zeros(4096, &address);
    else
        address = device_zeros(4096);
    EXPECT_RESULT(run(mistake->kernel, mistake->blocks, mistake->threads, address), mistake->error);
    EXPECT_RESULT(cu.StreamQuery(NULL), mistake->error);
    EXPECT_RESULT(cu.MemAlloc(&address, 1), mistake->error);
    OK(cu.DevicePrimaryCtxRelease(0));
    EXPECT_RESULT(cu.CtxCreate(&another, 0, 0), mistake->error);
    return 0;
}

static void expect_report(const char *kernel, unsigned blocks, bool on_host, const char *words)
{
    for (unsigned seed = 1; seed <= 2; seed++) {
        struct mistake mistake = { kernel, words, blocks, 64, on_host, CUDA_SUCCESS };
        struct outcome outcome = in_child(make_mistake, &mistake, seed);
        expect_abort(outcome, words);
        expect_abort(outcome, kernel);
        expect_abort(outcome, "PTX line");
    }
}

Test(checks, races_within_a_block)
{
    expect_report("race_in_shared", 1, false, "data race on shared memory");
    expect_report("race_across_shuffle", 1, false, "data race on shared memory");
    expect_report("race_after_reading", 1, false, "data race on shared memory");
    expect_report("race_after_reading_again", 1, false, "data race on shared memory");
}

Test(checks, races_between_blocks)
{
    expect_report("race_between_blocks", 2, false, "data race on device memory");
    expect_report("race_between_blocks", 2, true, "data race on mapped host memory");
    expect_report("race_of_block_atomics", 2, false, "cta-scope write");
    expect_report("race_of_sizes", 2, false, "8-byte sys-scope write");
}

Test(checks, a_hand_over_needs_release_and_acquire_of_enough_scope)
{
    expect_report("race_without_release", 2, false, "plain read by thread 0 of block 1");
    expect_report("race_without_acquire", 2, false, "plain write by thread 0 of block 0");
    expect_report("race_with_narrow_release", 2, false, "data race");
}

Test(checks, a_report_gives_the_source_line)
{
    expect_report("race_in_shared", 1, false, "mistakes.cu:1");
}

Test(checks, race_reports_can_be_turned_off)
{
    set_knob("GPUSIM_RACES", "0");
    struct mistake mistake = { "race_in_shared", "", 1, 64, false, CUDA_SUCCESS };
    cr_expect_eq(in_child(make_mistake, &mistake, 1).status, 0);
}

Test(checks, misused_barriers_and_masks)
{
    expect_report("different_barriers", 1, false, "threads meet at different barriers");
    expect_report("missed_barrier", 1, false, "deadlock");
    expect_report("lane_outside_mask", 1, false, "not in its own mask");
}

Test(checks, atomics_on_host_memory)
{
    expect_report("add_atomically", 1, true, "read-modify-write on mapped host memory");
}

Test(checks, faults_are_sticky_errors_with_an_explanation)
{
    static const struct mistake mistakes[] = {
        { "write_past_end", "illegal 4-byte write at global", 1, 1, false, 700 },
        { "write_past_end", "illegal 4-byte write at global", 1, 1, true, 700 },
        { "read_past_shared", "illegal 4-byte read at shared", 1, 1, false, 700 },
        { "read_misaligned", "misaligned 4-byte read", 1, 1, false, 716 },
        { "trap", "trap: thread", 2, 64, false, 719 },
        { "fail_assertion", "assertion \"*out == 42\" failed", 1, 1, false, 710 },
        { "fail_assertion", "printf: seen -7 2.5 1099511627776\n", 1, 1, false, 710 },
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct outcome outcome = in_child(make_mistake, &mistakes[i], 1);
        cr_expect(outcome.status == 0 && strstr(outcome.errors, mistakes[i].words), "%s: %d: %s",
                  mistakes[i].kernel, outcome.status, outcome.errors);
    }
}

Test(checks, host_addresses_and_freed_ones_are_illegal)
{
    CUdeviceptr address;
    open_gpu(mistakes_image);
    void *memory = mapped_zeros(8192, &address);
    CUdeviceptr freed = device_zeros(8192);
    OK(cu.MemFree(freed));
    cr_expect_neq(device_zeros(8192), freed);
    EXPECT_RESULT(cu.MemsetD8(freed, 0, 1), CUDA_ERROR_INVALID_VALUE);
    OK(run("write_past_end", 1, 1, address));
    EXPECT_RESULT(run("write_past_end", 1, 1, (uintptr_t)memory), CUDA_ERROR_ILLEGAL_ADDRESS);
}

#define PTX_KERNEL(body)                              \
    ".version 8.6\n.target sm_75\n.address_size 64\n" \
    ".visible .entry k(.param .u64 p)\n{\n.reg .b32 %r<2>;\n" body "\nret;\n}\n"

static int load_text(const void *text)
{
    set_knob("GPUSIM_DRIVER_VERSION", "12070");
    open_gpu(text);
    return 0;
}

Test(checks, an_unknown_instruction_stops_the_load)
{
    cr_expect_eq(in_child(load_text, PTX_KERNEL("add.s32 %r0, %r1, 1;"), 1).status, 0);
    expect_abort(in_child(load_text, PTX_KERNEL("pmevent.mask 1;"), 1), "PTX line 7");
    expect_abort(in_child(load_text, PTX_KERNEL("min.relu.s32 %r0, %r1, 1;"), 1),
                 "instruction not implemented");
    expect_abort(in_child(load_text, PTX_KERNEL("mov.u32 %r0, %pm0;"), 1), "not implemented");
}

Test(checks, a_one_way_fence_is_illegal_before_sm_90)
{
    load_text(PTX_KERNEL("fence.acquire.sys;"));
    EXPECT_RESULT(run("k", 1, 1, 0), CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

static int call_by_name(const void *name)
{
    void (*function)(void);
    open_driver();
    OK(cu.GetProcAddress(name, (void **)&function, 3010, 0, NULL));
    function();
    return 0;
}

static int call_bare_symbol(const void *name)
{
    open_driver();
    ((void (*)(void))library_symbol(name))();
    return 0;
}

Test(checks, a_missing_call_or_an_old_form_says_so)
{
    expect_abort(in_child(call_by_name, "cuEventCreate", 1), "cuEventCreate at version 2000");
    expect_abort(in_child(call_by_name, "cuMemAlloc", 1), "cuMemAlloc at version 2000");
    expect_abort(in_child(call_bare_symbol, "cuMemAlloc", 1), "oldest form");
}
