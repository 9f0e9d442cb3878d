#include "workloads/operands.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/cuda/driver.h"
#include "workloads/blas.h"
#include "workloads/refuse.h"

enum { LINE = 128, MOST_BLOCKS = 256 };

#define PIECE_BYTES ((size_t)1 << 22)

static struct rk_driver driver;

#define CU(call, ...) explain(#call, driver.call(__VA_ARGS__))

static int explain(const char *call, int result)
{
    char why[RK_TEXT_SIZE];
    if (!result)
        return 0;
    rk_driver_explain(&driver, call, result, why, sizeof why);
    return refuse(result == RK_CU_OUT_OF_MEMORY ? -ENOMEM : -ENODEV, "%s", why);
}

static int synchronize(void)
{
    return explain("cuCtxSynchronize", driver.cuCtxSynchronize());
}

static size_t buffer_bytes(const struct operands *operands, int index)
{
    const rk_workload_params *params = &operands->params;
    return sizeof(float) * (index == RK_WORKLOAD_RESULTS ? params->slots * params->slot_floats
                                                         : params->input_floats[index]);
}

/* SplitMix64. */
static void fill(float *array, size_t count, uint64_t *state)
{
    for (size_t at = 0; at < count; at++) {
        uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
        bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
        bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
        array[at] = (float)(int32_t)(bits >> 40) * 0x1p-23f - 1;
    }
}

/* Few OpenCL devices reach memory that is not a buffer of rk's. */
static int allocate_array(const struct operands *operands, size_t bytes, void **host)
{
    if (*operands->opencl_place)
        return rk_buffer_allocate(operands->spec.runtime, operands->opencl_place, bytes, host);
    if (posix_memalign(host, LINE, bytes))
        return refuse(-ENOMEM, "there is no memory for an array of %zu bytes", bytes);
    return 0;
}

static int make_host_copies(struct operands *operands)
{
    uint64_t state = operands->spec.seed, total = 0;
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    for (int index = 0; index < RK_WORKLOAD_BUFFERS; index++)
        total += buffer_bytes(operands, index);
    /* The kernel would grant more, and end the process as it is filled. */
    if (total > memory / 2)
        return refuse(-ENOMEM,
                      "%s would take %" PRIu64 " MiB, over half of the machine's %" PRIu64
                      "; choose a smaller size",
                      rk_workload_name(operands->spec.workload), total >> 20, memory >> 20);

    for (int index = 0; index < RK_WORKLOAD_BUFFERS; index++) {
        size_t bytes = buffer_bytes(operands, index);
        void **host = &operands->buffers[index].host;
        /* An actor may run only where all its buffers are, so unused ones exist too. */
        int status = allocate_array(operands, RK_MAX(bytes, 1), host);
        if (status)
            return status;
        for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
            void *piece = (char *)*host + done;
            size_t length = RK_MIN(bytes - done, PIECE_BYTES);
            if (operands->spec.is_cancelled && operands->spec.is_cancelled(operands->spec.context))
                return refuse(-ECANCELED, "it was interrupted");
            if (index == RK_WORKLOAD_RESULTS)
                memset(piece, 0, length);
            else
                fill(piece, length / sizeof(float), &state);
        }
    }
    return 0;
}

static int open_device(struct operands *operands)
{
    struct operands_spec *spec = &operands->spec;
    char why[RK_TEXT_SIZE];
    int device, sms, status;
    if (!rk_driver_load(&driver, why, sizeof why))
        return refuse(-ENODEV, "%s", why);
    if ((status = CU(cuDeviceGet, &device, (int)spec->device)) ||
        (status = CU(cuDeviceGetAttribute, &sms, RK_CU_DEVICE_SM_COUNT, device)) ||
        (status = CU(cuDevicePrimaryCtxRetain, &operands->context, device)))
        return status;
    if (!spec->blocks)
        spec->blocks = RK_MAX((uint32_t)RK_MIN(sms, MOST_BLOCKS) / spec->shards, 1);
    return CU(cuCtxSetCurrent, operands->context);
}

static int make_device_copies(struct operands *operands)
{
    for (int index = 0, status; index < RK_WORKLOAD_BUFFERS; index++) {
        rk_buffer_binding *buffer = &operands->buffers[index];
        size_t bytes = buffer_bytes(operands, index);
        if ((status = CU(cuMemAlloc, &buffer->device, RK_MAX(bytes, 1))) ||
            (bytes && (status = CU(cuMemcpyHtoD, buffer->device, buffer->host, bytes))))
            return status;
    }
    return synchronize();
}

static int plan(struct operands *operands)
{
    struct operands_spec *spec = &operands->spec;
    rk_workload_job job = spec->job;
    if (!rk_workload_name(spec->workload))
        return refuse(-EINVAL, "there is no workload %d", (int)spec->workload);
    if (spec->shards > RK_MAX_SHARDS)
        return refuse(-EINVAL, "an actor has at most %d shards, not %u", RK_MAX_SHARDS,
                      spec->shards);
    int status = rk_workload_measure(spec->workload, job, &operands->needs);
    if (status)
        return refuse(status, "%s of %u rows, %u columns and depth %u %s",
                      rk_workload_name(spec->workload), job.rows, job.columns, job.depth,
                      status == -E2BIG ? "is past a limit, such as 2^30 elements in one array"
                                       : "has no result");
    spec->shards = RK_MAX(spec->shards, 1);
    memcpy(operands->params.input_floats, operands->needs.input_floats,
           sizeof operands->params.input_floats);
    operands->params.slot_floats = RK_ROUND_UP(operands->needs.result_floats, LINE / sizeof(float));
    operands->params.slots = spec->shards;
    return 0;
}

int make_operands(const struct operands_spec *spec, struct operands *operands)
{
    *operands = (struct operands){ .spec = *spec };
    bool on_device = operands->spec.backend == RK_BACKEND_CUDA;
    if (spec->backend == RK_BACKEND_OPENCL)
        snprintf(operands->opencl_place, sizeof operands->opencl_place, "opencl:%u", spec->device);
    int status = plan(operands);
    bool multiplies = operands->spec.workload == RK_GEMM || operands->spec.workload == RK_ATTENTION;
    int blas_status = !status && multiplies ? load_blas() : 0;
    if (!status && !on_device)
        status = blas_status;
    if (!status && on_device)
        status = open_device(operands);
    if (!status)
        status = make_host_copies(operands);
    if (!status && on_device)
        status = make_device_copies(operands);
    if (status) {
        free_operands(operands);
        return status;
    }
    for (int index = 0; index < RK_WORKLOAD_BUFFERS; index++) {
        operands->bound[index].device = operands->buffers[index].device;
        operands->bound[index].host = blas_status ? NULL : operands->buffers[index].host;
    }
    return 0;
}

int fetch_result(const struct operands *operands, uint32_t slot)
{
    size_t bytes = operands->params.slot_floats * sizeof(float);
    if (!operands->context || slot >= operands->params.slots)
        return refuse(-EINVAL, "slot %u is not on a device", slot);
    int status = CU(cuCtxSetCurrent, operands->context);
    if (!status)
        status = CU(cuMemcpyDtoHAsync, host_result(operands, slot),
                    operands->buffers[RK_WORKLOAD_RESULTS].device + slot * bytes, bytes, NULL);
    return status ? status : synchronize();
}

/* These calls fail only once the GPU is lost, and its memory with it. */
void free_operands(struct operands *operands)
{
    bool reachable = operands->context && !driver.cuCtxSetCurrent(operands->context);
    for (int index = 0; index < RK_WORKLOAD_BUFFERS; index++) {
        if (!*operands->opencl_place)
            free(operands->buffers[index].host);
        if (reachable && operands->buffers[index].device)
            reachable = !driver.cuMemFree(operands->buffers[index].device);
    }
    int device;
    if (reachable && !driver.cuDeviceGet(&device, (int)operands->spec.device))
        (void)driver.cuDevicePrimaryCtxRelease(device);
    *operands = (struct operands){ 0 };
}

rk_actor_opts operands_actor_opts(const struct operands *operands)
{
    const char *place = *operands->opencl_place ? operands->opencl_place : NULL;
    return (rk_actor_opts){ .size = sizeof(rk_actor_opts),
                            .params = &operands->params,
                            .params_size = sizeof operands->params,
                            .backend = place ? RK_BACKEND_AUTO : operands->spec.backend,
                            .device = place,
                            .shards = operands->spec.shards,
                            .spread = RK_SPREAD_MODULO,
                            .blocks = operands->spec.blocks,
                            .buffers = operands->bound,
                            .buffer_count = RK_WORKLOAD_BUFFERS };
}
