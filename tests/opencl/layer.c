#include "layer.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/opencl/api.h"

/* librk declares OpenCL for itself, and here are the real headers to check that by. */
#define CHECK_CONSTANT(name, value) static_assert(RK_##name == (name), #name);
RK_OPENCL_CONSTANTS(CHECK_CONSTANT)

#define EXPORTED __attribute__((visibility("default")))

EXPORTED struct layer opencl_layer;
static const cl_icd_dispatch *driver;
static cl_icd_dispatch dispatch;
static atomic_int named_allocations;

static bool strikes(enum layer_fault fault)
{
    if (opencl_layer.fault != fault || opencl_layer.chances_left-- != 0)
        return false;
    opencl_layer.strikes++;
    return true;
}

static bool call_fails(void)
{
    for (const bool blocks = strikes(CALL_BLOCKS); blocks && opencl_layer.fault == CALL_BLOCKS;)
        usleep(1000);
    return strikes(CALL_FAILS);
}

static cl_int get_device_info(cl_device_id device, cl_device_info what, size_t size, void *value,
                              size_t *real_size)
{
    const cl_int result = driver->clGetDeviceInfo(device, what, size, value, real_size);
    if (result || !value)
        return result;
    if (what == CL_DEVICE_TYPE && opencl_layer.looks_like_gpu)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (what == CL_DEVICE_DOUBLE_FP_CONFIG && opencl_layer.hides_doubles)
        *(cl_device_fp_config *)value = 0;
    if (what == CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT && opencl_layer.hides_generic_space)
        *(cl_bool *)value = CL_FALSE;
    if (what == CL_DEVICE_MAX_COMPUTE_UNITS && opencl_layer.compute_units)
        *(cl_uint *)value = opencl_layer.compute_units;
    if (what == CL_DEVICE_SVM_CAPABILITIES)
        *(cl_device_svm_capabilities *)value &= ~opencl_layer.hidden_sharing;
    return CL_SUCCESS;
}

static cl_program create_program(cl_context context, cl_uint count, const char **strings,
                                 const size_t *lengths, cl_int *result)
{
    opencl_layer.builds_from_source++;
    return driver->clCreateProgramWithSource(context, count, strings, lengths, result);
}

static void *allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    const uint64_t needs =
        (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER : 0) |
        (flags & CL_MEM_SVM_ATOMICS ? CL_DEVICE_SVM_ATOMICS : 0);
    void *made = needs & opencl_layer.hidden_sharing
                     ? NULL
                     : driver->clSVMAlloc(context, flags, size, alignment);
    if (made) /* a driver need not zero it */
        memset(made, 0xa5, size);
    opencl_layer.shared_without_atomics += needs == CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
    opencl_layer.allocations += made != NULL;
    return made;
}

static void deallocate(cl_context context, void *address)
{
    opencl_layer.allocations--;
    driver->clSVMFree(context, address);
}

static cl_int name_allocations(cl_kernel kernel, cl_kernel_exec_info what, size_t size,
                               const void *value)
{
    named_allocations = (int)(size / sizeof(void *));
    return call_fails() ? CL_OUT_OF_RESOURCES
                        : driver->clSetKernelExecInfo(kernel, what, size, value);
}

/* An event that nobody will complete. */
static cl_event make_gate(cl_command_queue queue)
{
    cl_context context = NULL;
    if (driver->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(void *), &context, NULL))
        return NULL;
    return driver->clCreateUserEvent(context, NULL);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *all, const size_t *group, cl_uint waits,
                     const cl_event *waited_for, cl_event *event)
{
    if (call_fails())
        return CL_OUT_OF_RESOURCES;
    if (strikes(KERNEL_IS_DROPPED))
        return driver->clEnqueueMarkerWithWaitList(queue, waits, waited_for, event);
    cl_event gate = strikes(KERNEL_WAITS) ? make_gate(queue) : NULL;
    opencl_layer.launches++;
    opencl_layer.unnamed_allocations += opencl_layer.allocations - named_allocations;
    return driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, all, group,
                                          gate ? 1 : waits, gate ? &gate : waited_for, event);
}

static cl_int copy(cl_command_queue queue, cl_bool blocks, void *to, const void *from, size_t size,
                   cl_uint waits, const cl_event *waited_for, cl_event *event)
{
    return call_fails() ? CL_OUT_OF_RESOURCES
                        : driver->clEnqueueSVMMemcpy(queue, blocks, to, from, size, waits,
                                                     waited_for, event);
}

/* It never blocks: PoCL has started the kernel by now, which would go on serving without a loss. */
static cl_int flush(cl_command_queue queue)
{
    return strikes(CALL_FAILS) ? CL_OUT_OF_RESOURCES : driver->clFlush(queue);
}

/* A failed command stays so. */
static cl_int get_event_info(cl_event event, cl_event_info what, size_t size, void *value,
                             size_t *real_size)
{
    static _Atomic(cl_event) failed;
    const cl_int result = driver->clGetEventInfo(event, what, size, value, real_size);
    if (strikes(KERNEL_FAILS) && !driver->clRetainEvent(event))
        failed = event;
    if (!result && event == failed && what == CL_EVENT_COMMAND_EXECUTION_STATUS)
        *(cl_int *)value = CL_OUT_OF_RESOURCES;
    return result;
}

__attribute__((constructor)) static void read_looks(void)
{
    const char *looks = getenv("LAYER_LOOKS");
    if (!looks)
        return;
    opencl_layer.looks_like_gpu = strstr(looks, "gpu");
    opencl_layer.hides_generic_space = strstr(looks, "no-generic-space");
    if (strstr(looks, "no-system-memory"))
        opencl_layer.hidden_sharing = CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
    if (strstr(looks, "no-fine-grain"))
        opencl_layer.hidden_sharing = ~(uint64_t)CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                            cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    const cl_uint known = sizeof dispatch / sizeof dispatch.clFlush;
    driver = target_dispatch;
    dispatch = (cl_icd_dispatch){ .clGetDeviceInfo = get_device_info,
                                  .clCreateProgramWithSource = create_program,
                                  .clSVMAlloc = allocate,
                                  .clSVMFree = deallocate,
                                  .clSetKernelExecInfo = name_allocations,
                                  .clEnqueueNDRangeKernel = launch,
                                  .clEnqueueSVMMemcpy = copy,
                                  .clFlush = flush,
                                  .clGetEventInfo = get_event_info };
    *num_entries_ret = num_entries < known ? num_entries : known;
    *layer_dispatch_ret = &dispatch;
    return CL_SUCCESS;
}
