/* Which modules a driver of a given version accepts. */
#include "harness.h"

#include <string.h>

#define PTX(version) ".version " version "\n.target sm_75\n.address_size 64\n"

struct load {
    const char *driver;
    const void *image;
    CUresult result;
};

static int try_load(const void *argument)
{
    const struct load *load = argument;
    set_knob("GPUSIM_DRIVER_VERSION", load->driver);
    open_gpu(NULL);
    return cu.ModuleLoadData(&module, load->image);
}

static void expect_loads(const struct load *loads, size_t count)
{
    need_simulator();
    for (size_t at = 0; at < count; at++)
        cr_expect_eq(in_child(try_load, &loads[at], 1).status, (int)loads[at].result, "row %zu",
                     at);
}

Test(versions, ptx_that_is_newer_than_the_driver_is_refused)
{
    static const struct load loads[] = {
        { "12000", PTX("8.0"), CUDA_SUCCESS },
        { "12000", PTX("8.1"), CUDA_ERROR_UNSUPPORTED_PTX_VERSION },
        { "12050", PTX("8.5"), CUDA_SUCCESS },
        { "12060", PTX("8.6"), CUDA_ERROR_UNSUPPORTED_PTX_VERSION },
        { "12080", PTX("8.7"), CUDA_SUCCESS },
        { "12090", PTX("9.0"), CUDA_ERROR_UNSUPPORTED_PTX_VERSION },
        { "13000", PTX("9.0"), CUDA_SUCCESS },
        { "13000", PTX("9.1"), CUDA_ERROR_UNSUPPORTED_PTX_VERSION },
        { "13000", PTX("nine"), CUDA_ERROR_INVALID_IMAGE },
    };
    expect_loads(loads, COUNT_OF(loads));
}

/* The layout is nvcc's. The simulator reads no machine code, so that entry is empty. */
struct fatbin {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
    struct entry {
        uint16_t kind, version;
        uint32_t header_size;
        uint64_t size;
        uint32_t unused[3], target, more_unused[8];
    } machine_code, ptx;
    char text[64];
};

static struct fatbin fatbin_of(const char *text, uint32_t architecture)
{
    enum { HEADER = offsetof(struct fatbin, machine_code), ENTRY = sizeof(struct entry) };
    struct fatbin fatbin = { 0xba55ed50,
                             1,
                             HEADER,
                             sizeof fatbin - HEADER,
                             .machine_code = { 2, 0x101, ENTRY, .target = architecture },
                             .ptx = { 1, 0x101, ENTRY, sizeof fatbin.text, .target = 75 } };
    strncpy(fatbin.text, text, sizeof fatbin.text - 1);
    return fatbin;
}

Test(versions, machine_code_for_the_device_serves_within_a_major_version)
{
    const struct fatbin ours = fatbin_of(PTX("8.7"), 90), other = fatbin_of(PTX("8.7"), 80),
                        next_major = fatbin_of(PTX("9.0"), 90);
    const struct load loads[] = {
        { "12000", &ours, CUDA_SUCCESS },
        { "12000", &other, CUDA_ERROR_UNSUPPORTED_PTX_VERSION },
        { "12090", &next_major, CUDA_ERROR_UNSUPPORTED_PTX_VERSION },
    };
    expect_loads(loads, COUNT_OF(loads));
}
