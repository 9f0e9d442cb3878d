/* Starting and stopping the use of a GPU. All set-up that can block behind a kernel is here. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/pages.h"
#include "base/shared_pages.h"
#include "base/system_files.h"
#include "engine/cuda/cuda.h"
#include <unistd.h>

int rk_cuda_status(const struct rk_cuda *cuda, const char *call, int result)
{
    char text[RK_TEXT_SIZE];
    if (!result)
        return 0;
    rk_driver_explain(&cuda->cu, call, result, text, sizeof text);
    return rk_fail(result == RK_CU_OUT_OF_MEMORY ? -ENOMEM : -EIO, "%s", text);
}

static int numa_node_of(const struct rk_cuda *cuda)
{
    char path[96];
    if (cuda->setup->machine.numa_node == RK_ANY_NODE || !*cuda->pci_address)
        return RK_ANY_NODE;
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", cuda->pci_address);
    double node = rk_file_number(path);
    return isnan(node) ? RK_ANY_NODE : (int)node;
}

static int choose_device(struct rk_cuda *cuda)
{
    uint32_t wanted = cuda->engine.ordinal;
    int count = 0, status = RK_CU(cuda, cuDeviceGetCount, &count);
    if (!status && wanted >= (uint32_t)count)
        return rk_fail(
            -ENODEV,
            "there is no CUDA device %u: the driver lists %d; choose one that 'rkctl doctor' lists",
            wanted, count);
    if (!status)
        status = RK_CU(cuda, cuDeviceGet, &cuda->device, (int)wanted);
    if (!status)
        status =
            RK_CU(cuda, cuDeviceGetName, cuda->engine.facts.device, RK_NAME_SIZE - 1, cuda->device);
    if (status)
        return status;
    rk_cuda_learn_address(cuda);
    cuda->numa_node = numa_node_of(cuda);
    return 0;
}

static void choose_residency(struct rk_cuda *cuda, bool watchdog)
{
    const rk_runtime_opts *opts = &cuda->setup->opts;
    const int64_t watchdog_lease_ns = 100 * RK_MS, event_idle_ns = 50 * RK_US;
    bool resident = opts->residency == RK_RESIDENT;
    int64_t lease_ns = resident ? RK_FOREVER : opts->lease_ns;
    cuda->engine.facts.residency = opts->residency;
    if (watchdog && lease_ns > watchdog_lease_ns) {
        lease_ns = watchdog_lease_ns;
        cuda->engine.facts.residency = resident ? RK_LEASED : opts->residency;
        rk_cuda_add_note(cuda, "the GPU has a display watchdog, so the kernel exits every 100 ms "
                               "(for longer, use a GPU that drives no display)");
    }
    cuda->launch.lease_ns = (uint64_t)lease_ns;
    cuda->launch.idle_ns = resident                             ? RK_FOREVER
                           : opts->residency == RK_EVENT_DRIVEN ? event_idle_ns
                                                                : opts->idle_ns;
}

static int learn_device(struct rk_cuda *cuda)
{
    int sms = 0, watchdog = 0, maps = 0, cooperates = 0, chip = 0, registers = 0;
    int major = 0, minor = 0, host_tables = 0, unified = 0;
    const struct {
        int *value, attribute;
    } wanted[] = { { &sms, RK_CU_DEVICE_SM_COUNT },
                   { &watchdog, RK_CU_DEVICE_WATCHDOG },
                   { &maps, RK_CU_DEVICE_CAN_MAP_HOST },
                   { &unified, RK_CU_DEVICE_UNIFIED_ADDRESSING },
                   { &cooperates, RK_CU_DEVICE_COOPERATIVE },
                   { &chip, RK_CU_DEVICE_SHARED_OPT_IN },
                   { &registers, RK_CU_DEVICE_CAN_REGISTER },
                   { &major, RK_CU_DEVICE_MAJOR },
                   { &minor, RK_CU_DEVICE_MINOR },
                   { &host_tables, RK_CU_DEVICE_USES_HOST_PAGE_TABLES } };
    for (size_t at = 0; at < sizeof wanted / sizeof *wanted; at++) {
        int status =
            RK_CU(cuda, cuDeviceGetAttribute, wanted[at].value, wanted[at].attribute, cuda->device);
        if (status)
            return status;
    }
    if (major * 10 + minor < RK_CU_LEAST_ARCHITECTURE)
        return rk_fail(-ENOTSUP, "the GPU '%s' is sm_%d%d; use one of Turing (sm_%d) or later",
                       cuda->engine.facts.device, major, minor, RK_CU_LEAST_ARCHITECTURE);
    maps = maps && unified; /* which gives pinned memory one address on all GPUs */
    if (!maps || !cooperates)
        return rk_fail(-ENOTSUP, "the GPU '%s' cannot %s; choose another",
                       cuda->engine.facts.device,
                       maps ? "launch cooperative kernels" : "map host memory");
    /* One on each SM, which leaves room for the program's kernels. */
    cuda->most_blocks = (uint32_t)RK_MIN(sms, RK_MOST_BLOCKS);
    cuda->chip_bytes = (uint32_t)chip;
    cuda->engine.pins_host_memory = registers;
    cuda->uses_host_page_tables = host_tables;
    rk_cuda_learn_facts(cuda);
    choose_residency(cuda, watchdog);
    return 0;
}

/* Loading lazily, at the first launch, would wait for the GPU with the context locked. */
static int load_function(struct rk_cuda *cuda, const char *name, void **function)
{
    int status = RK_CU(cuda, cuModuleGetFunction, function, cuda->module, name);
    return status ? status : RK_CU(cuda, cuFuncLoad, *function);
}

static int size_kernel(struct rk_cuda *cuda)
{
    int fixed = 0, resident = 0, registers = 0;
    cuda->threads = rk_block_threads(cuda->setup->types, cuda->setup->module->type_count);
    int status =
        RK_CU(cuda, cuFuncGetAttribute, &fixed, RK_CU_FUNCTION_STATIC_SHARED, cuda->kernel);
    if (!status)
        status =
            RK_CU(cuda, cuFuncGetAttribute, &registers, RK_CU_FUNCTION_REGISTERS, cuda->kernel);
    if (status)
        return status;
    cuda->registers = (uint32_t)registers;
    cuda->static_shared_bytes = (uint32_t)fixed;
    cuda->chip_bytes -= RK_MIN(cuda->chip_bytes, (uint32_t)RK_ROUND_UP(fixed, RK_PART_ALIGNMENT));
    cuda->chip_bytes -= cuda->chip_bytes % RK_PART_ALIGNMENT;
    status = RK_CU(cuda, cuFuncSetAttribute, cuda->kernel, RK_CU_FUNCTION_MAX_DYNAMIC_SHARED,
                   (int)cuda->chip_bytes);
    if (!status)
        status = RK_CU(cuda, cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident, cuda->kernel,
                       (int)cuda->threads, cuda->chip_bytes);
    if (!status && !resident)
        return rk_fail(-E2BIG, "no block of %u threads fits the GPU; lower the types' .threads",
                       cuda->threads);
    cuda->chip_bytes -= RK_MIN(cuda->chip_bytes, sizeof(struct rk_stage));
    return status;
}

static int load_module(struct rk_cuda *cuda)
{
    void *handshake = NULL;
    int status = RK_CU(cuda, cuModuleLoadData, &cuda->module, cuda->setup->module->fatbin);
    if (!status)
        status = load_function(cuda, "rk_handshake_kernel", &handshake);
    if (!status)
        status = load_function(cuda, "rk_serve_kernel", &cuda->kernel);
    if (!status)
        status = rk_handshake(cuda, handshake);
    return status ? status : size_kernel(cuda);
}

/* If the driver will not pin shared pages, receivers in other processes wait for fences instead. */
static int make_replay_log(struct rk_cuda *cuda)
{
    struct rk_replay_log *log = &cuda->engine.replay_log;
    struct rk_memory shared = { .bytes = RK_ROUND_UP(sizeof *log->pages, (size_t)getpagesize()) };
    if (cuda->engine.pins_host_memory &&
        !rk_shared_pages_make(shared.bytes, &log->fd, &shared.host)) {
        if (!rk_cuda_pin_here(cuda, &shared)) {
            cuda->replay_log = shared;
            return 0;
        }
        rk_pages_unmap(shared.host, shared.bytes);
        (void)close(log->fd); /* it holds nothing */
        log->fd = -1;
    }
    return rk_cuda_allocate_here(cuda, shared.bytes, true, &cuda->replay_log);
}

int rk_cuda_start(struct rk_cuda *cuda, struct rk_driver_request *request)
{
    (void)request;
    char why[RK_TEXT_SIZE];
    if (!rk_driver_load(&cuda->cu, why, sizeof why))
        return rk_fail(-ENODEV, "%s", why);
    int status = choose_device(cuda);
    if (!status)
        status = learn_device(cuda);
    if (!status)
        status = RK_CU(cuda, cuDevicePrimaryCtxRetain, &cuda->context, cuda->device);
    if (!status)
        status = RK_CU(cuda, cuCtxSetCurrent, cuda->context);
    if (!status)
        status = RK_CU(cuda, cuStreamCreate, &cuda->stream, RK_CU_STREAM_NON_BLOCKING);
    if (!status)
        status = load_module(cuda);
    if (!status)
        status = rk_cuda_allocate_here(cuda, RK_CONTROL_BYTES, true, &cuda->control);
    if (!status)
        status = rk_cuda_allocate_here(cuda, sizeof(struct rk_grid_state), false, &cuda->grid);
    if (!status && rk_cuda_fails_over(cuda))
        status = make_replay_log(cuda);
    if (!status && !(cuda->records = rk_alloc_lines(cuda->most_blocks * sizeof *cuda->records)))
        status = -ENOMEM;
    if (status)
        return status;
    cuda->launch.control = cuda->control.native;
    cuda->launch.beats = rk_cuda_beats(&cuda->control, true);
    cuda->launch.grid = cuda->grid.native;
    cuda->launch.replay_log = cuda->replay_log.native;
    cuda->engine.replay_log.pages = cuda->replay_log.host;
    return 0;
}

/* Accepts a half-started GPU, and goes on past errors: after a fault every call gives one. */
int rk_cuda_stop(struct rk_cuda *cuda, struct rk_driver_request *request)
{
    (void)request;
    struct rk_memory *owned[] = { &cuda->control,  &cuda->grid,       &cuda->plan,
                                  &cuda->overflow, &cuda->replay_log, &cuda->saves };
    int failed = 0;
    for (size_t at = 0; at < sizeof owned / sizeof *owned; at++)
        failed |= rk_cuda_free_here(cuda, owned[at]);
    if (cuda->module)
        failed |= RK_CU(cuda, cuModuleUnload, cuda->module);
    if (cuda->stream)
        failed |= RK_CU(cuda, cuStreamDestroy, cuda->stream);
    if (cuda->context && !cuda->engine.has_stranded_memory) /* which would go with the context */
        failed |= RK_CU(cuda, cuDevicePrimaryCtxRelease, cuda->device);
    return failed ? -EIO : 0;
}
