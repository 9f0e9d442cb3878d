/* Building a module's kernel for the device, or taking it from the cache. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "engine/opencl/cache.h"
#include "engine/opencl/opencl.h"
#include "engine/opencl/source.h"

enum { OPTIONS_SIZE = 256 };

/* The module's own compiler has warned already, and some drivers print warnings. */
static void choose_options(const struct rk_opencl *cl, char options[OPTIONS_SIZE])
{
    snprintf(options, OPTIONS_SIZE,
             "-cl-std=CL%s -w -DRK_GROUP_SIZE=%u -DRK_HOST_SCOPE=memory_scope_%s%s",
             cl->device.major_version == 2 ? "2.0" : "3.0", cl->group_size,
             cl->device.shares_atomics ? "all_svm_devices" : "work_group",
             cl->device.rounds_correctly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

/* Leaves the first line that tells of an error, in the module's own names. */
static const char *first_error(char *log)
{
    const size_t prefix = strlen(RK_OPENCL_RENAMED);
    char *line = strstr(log, "error");
    line = line ? line : log;
    line[strcspn(line, "\n")] = 0;
    while (line > log && line[-1] != '\n')
        line--;
    for (char *at = line; (at = strstr(at, RK_OPENCL_RENAMED));)
        memmove(at, at + prefix, strlen(at + prefix) + 1);
    return line;
}

static int refuse_module(const struct rk_opencl *cl)
{
    const struct rk_opencl_api *api = &cl->api;
    size_t size = 0;
    char *log = NULL;
    if (!api->clGetProgramBuildInfo(cl->program, cl->device.id, RK_CL_PROGRAM_BUILD_LOG, 0, NULL,
                                    &size))
        log = calloc(1, size + 1);
    const bool has_log =
        log && !api->clGetProgramBuildInfo(cl->program, cl->device.id, RK_CL_PROGRAM_BUILD_LOG,
                                           size, log, NULL);
    const char *error = has_log ? first_error(log) : "the driver does not say why";
    const char *module = cl->simd.setup->module->name;
    const size_t length = strlen(error), most = 200; /* its end says more than its path */
    const char *end = error + (length > most ? length - most : 0);
    if (strstr(error, RK_OPENCL_NO_DOUBLE))
        rk_set_error(
            "module '%s' uses double, which %s does not have; write float, sqrtf() and 0.5f: %s",
            module, cl->title, end);
    else if (strstr(error, RK_OPENCL_NO_VARIABLE))
        rk_set_error(
            "module '%s' uses a global variable; make it RK_CONSTANT, or one of the params: "
            "%s",
            module, end);
    else
        rk_set_error("module '%s' is not OpenCL C, as with raw CUDA or a library of the host's: %s",
                     module, end);
    free(log);
    return -ENOEXEC;
}

static bool build_from_cache(struct rk_opencl *cl, const char *key, const char *options)
{
    size_t size = 0;
    unsigned char *binary = rk_opencl_cache_read(key, &size);
    if (!binary)
        return false;
    void *program = cl->api.clCreateProgramWithBinary(cl->context, 1, &cl->device.id, &size,
                                                      (const unsigned char **)&binary, NULL, NULL);
    free(binary);
    if (program && cl->api.clBuildProgram(program, 1, &cl->device.id, options, NULL, NULL))
        (void)cl->api.clReleaseProgram(program); /* the source is tried next */
    else
        cl->program = program;
    return cl->program;
}

static void keep_in_cache(const struct rk_opencl *cl, const char *key)
{
    size_t size = 0;
    if (cl->api.clGetProgramInfo(cl->program, RK_CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL))
        return;
    unsigned char *binary = size ? malloc(size) : NULL;
    if (binary && !cl->api.clGetProgramInfo(cl->program, RK_CL_PROGRAM_BINARIES, sizeof binary,
                                            &binary, NULL))
        rk_opencl_cache_write(key, binary, size);
    free(binary);
}

static int build_from_source(struct rk_opencl *cl, const char *source, const char *options)
{
    int32_t result = 0;
    cl->program = cl->api.clCreateProgramWithSource(cl->context, 1, &source, NULL, &result);
    if (result)
        return rk_opencl_check("clCreateProgramWithSource", result);
    result = cl->api.clBuildProgram(cl->program, 1, &cl->device.id, options, NULL, NULL);
    return result == RK_CL_BUILD_PROGRAM_FAILURE ? refuse_module(cl)
                                                 : rk_opencl_check("clBuildProgram", result);
}

int rk_opencl_build(struct rk_opencl *cl)
{
    const struct rk_opencl_device *device = &cl->device;
    char options[OPTIONS_SIZE], *key = NULL;
    char *source = rk_opencl_translate(cl->simd.setup->module->opencl_source, device->has_doubles);
    choose_options(cl, options);
    if (!source || asprintf(&key, "%s\n%s\n%s\n%s\n%s", device->platform_name, device->name,
                            device->driver_version, options, source) < 0) {
        free(source);
        return rk_fail(-ENOMEM, "out of memory for a module's OpenCL source");
    }
    int status = 0;
    if (!build_from_cache(cl, key, options) && !(status = build_from_source(cl, source, options)))
        keep_in_cache(cl, key);
    free(source);
    free(key);
    return status;
}
