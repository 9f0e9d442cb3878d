/* Choosing a device, and making and releasing what the engine has of it. */
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/pages.h"
#include "engine/names.h"
#include "engine/opencl/opencl.h"
#include "engine/process.h"

/* A CPU runs a group's work-items one after another, so more of them gain nothing. */
enum { CPU_GROUP_SIZE = 8 };

/* Tenths of a second: a GPU polls across a bus, and a CPU in its cache. */
enum { GPU_IDLE_POLLS = 1 << 18, CPU_IDLE_POLLS = 1 << 27 };

/* The GPUs come first in the list. If none is fit, the first stands for them. */
static int choose_gpu(const struct rk_opencl_device *devices, uint32_t count, uint32_t *ordinal)
{
    if (!count || !devices->is_gpu)
        return rk_fail(-ENXIO, "OpenCL knows of no GPU");
    *ordinal = 0;
    for (uint32_t at = count; at-- > 0;)
        *ordinal = devices[at].is_gpu && !devices[at].lack ? at : *ordinal;
    return 0;
}

static int choose_device(struct rk_opencl *cl)
{
    struct rk_opencl_device devices[RK_MOST_OPENCL_DEVICES];
    uint32_t count = 0, *ordinal = &cl->simd.engine.ordinal;
    int status = rk_opencl_api_load(&cl->api);
    if (!status)
        status = rk_process_use_driver(RK_BACKEND_OPENCL);
    if (!status)
        status = rk_opencl_list_devices(&cl->api, devices, &count);
    if (!status && *ordinal == RK_ANY_ORDINAL)
        status = choose_gpu(devices, count, ordinal);
    if (status)
        return status;
    if (*ordinal >= count)
        return rk_fail(
            -ENXIO, "there is no opencl:%u, as OpenCL knows of %u devices; %s", *ordinal, count,
            count ? "choose one that 'rkctl doctor' lists" : "install your GPU's OpenCL driver");
    cl->device = devices[*ordinal];
    rk_device_name_write((struct rk_device_name){ rk_engine_kind_of(RK_BACKEND_OPENCL), *ordinal },
                         cl->title);
    if (cl->device.lack)
        return rk_fail(-ENODEV, "%s (%s, driver %s) lacks %s; upgrade its driver", cl->title,
                       cl->device.name, cl->device.driver_version, cl->device.lack);
    return 0;
}

/* A group that polls keeps a compute unit. Those of a CPU are the cores that the program needs. */
static void choose_mode(struct rk_opencl *cl)
{
    const struct rk_opencl_device *device = &cl->device;
    const rk_residency wanted = cl->simd.setup->opts.residency;
    cl->persists = device->shares_atomics && wanted != RK_EVENT_DRIVEN;
    cl->group_size = (uint32_t)RK_MIN(device->most_group_size,
                                      device->is_cpu ? CPU_GROUP_SIZE : RK_LEAST_THREADS);
    const uint32_t units = device->compute_units / (device->is_cpu && cl->persists ? 2 : 1);
    cl->most_groups = RK_MAX(1, RK_MIN(units, RK_MOST_GROUPS));

    struct rk_engine_facts *facts = &cl->simd.engine.facts;
    *facts = (struct rk_engine_facts){ .title = cl->title,
                                       .residency = cl->persists ? wanted : RK_EVENT_DRIVEN,
                                       .units = cl->most_groups,
                                       .flops_of_each = NAN, /* OpenCL does not tell */
                                       .memory_bandwidth = NAN };
    memcpy(facts->device, device->name, sizeof facts->device);
    if (facts->residency == wanted)
        return;
    snprintf(cl->note, sizeof cl->note,
             "%s has no fine-grained shared memory with atomics, so its kernel is launched for "
             "each batch",
             cl->title);
    facts->note = cl->note;
}

static int make_queue(struct rk_opencl *cl)
{
    const intptr_t properties[] = { RK_CL_CONTEXT_PLATFORM, (intptr_t)cl->device.platform, 0 };
    int32_t result = 0;
    cl->context = cl->api.clCreateContext(properties, 1, &cl->device.id, NULL, NULL, &result);
    if (result)
        return rk_opencl_check("clCreateContext", result);
    cl->queue =
        cl->api.clCreateCommandQueueWithProperties(cl->context, cl->device.id, NULL, &result);
    return rk_opencl_check("clCreateCommandQueueWithProperties", result);
}

static int make_boxes(struct rk_opencl *cl)
{
    const size_t size = sizeof *cl->boxes;
    if (cl->persists) {
        int status = rk_opencl_allocate_here(cl, RK_SVM_ATOMIC, size, (void **)&cl->boxes);
        if (!status)
            cl->boxes->most_idle_polls = cl->device.is_cpu ? CPU_IDLE_POLLS : GPU_IDLE_POLLS;
        return status;
    }
    int status = rk_pages_map(2 * size, RK_ANY_NODE, (void **)&cl->boxes);
    if (status)
        return status;
    cl->launched_boxes = cl->boxes + 1;
    return rk_opencl_allocate_here(cl, RK_SVM_DEVICE, size, (void **)&cl->boxes_on_device);
}

static int make_kernel(struct rk_opencl *cl)
{
    int32_t result = 0;
    cl->kernel = cl->api.clCreateKernel(cl->program, "rk_kernel", &result);
    if (result)
        return rk_opencl_check("clCreateKernel", result);
    return RK_CL(&cl->api, clSetKernelArgSVMPointer, cl->kernel, 0,
                 cl->persists ? cl->boxes : cl->boxes_on_device);
}

int rk_opencl_start(struct rk_opencl *cl, struct rk_opencl_request *request)
{
    (void)request;
    const rk_module *module = cl->simd.setup->module;
    int status = choose_device(cl);
    if (status)
        return status;
    if (!module->opencl_source)
        return rk_fail(
            -ENOEXEC,
            "module '%s' has no OpenCL source; write it in C, not C++, and build it with "
            "rk_add_actors(), without CPU_ONLY",
            module->name);
    choose_mode(cl);
    status = make_queue(cl);
    if (!status)
        status = rk_opencl_build(cl);
    if (!status)
        status = make_boxes(cl);
    return status ? status : make_kernel(cl);
}

/* Nothing can be done about a release that fails. */
int rk_opencl_stop(struct rk_opencl *cl, struct rk_opencl_request *request)
{
    (void)request;
    for (size_t at = 0; at < cl->allocation_count; at++)
        cl->api.clSVMFree(cl->context, cl->allocations[at]);
    if (!cl->persists)
        rk_pages_unmap(cl->boxes, 2 * sizeof *cl->boxes);
    cl->boxes = NULL;
    if (cl->kernel)
        (void)cl->api.clReleaseKernel(cl->kernel);
    if (cl->program)
        (void)cl->api.clReleaseProgram(cl->program);
    if (cl->queue)
        (void)cl->api.clReleaseCommandQueue(cl->queue);
    if (cl->context)
        (void)cl->api.clReleaseContext(cl->context);
    return 0;
}
