/* Modules and their kernels. Loading either waits for the GPU with the context lock held. */
#include "driver/engine.h"
#include "memory/ranges.h"

#include <stdlib.h>
#include <string.h>

static CUresult find_module(CUmodule handle, struct module **module)
{
    for (*module = driver.modules; *module; *module = (*module)->next)
        if ((CUmodule)*module == handle)
            return CUDA_SUCCESS;
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult find_kernel(CUfunction handle, struct function **kernel)
{
    for (const struct module *module = driver.modules; module; module = module->next)
        for (uint32_t i = 0; i < module->function_count; i++)
            if ((CUfunction)(*kernel = module->functions[i]) == handle)
                return CUDA_SUCCESS;
    return CUDA_ERROR_INVALID_HANDLE;
}

static void free_modules(const struct context *context, const struct module *only)
{
    for (struct module **link = &driver.modules; *link;) {
        struct module *module = *link;
        if (only ? module == only : module->context == context) {
            *link = module->next;
            module_free(module);
        } else {
            link = &module->next;
        }
    }
}

void modules_free_all(const struct context *context)
{
    free_modules(context, NULL);
}

static CUresult prepare_kernels(struct module *module)
{
    for (uint32_t i = 0; i < module->function_count; i++) {
        struct function *function = module->functions[i];
        if (function->shared_bytes > DEFAULT_BLOCK_SHARED) {
            note("%s has more than 48 KiB of static shared memory", function->name);
            return CUDA_ERROR_INVALID_PTX;
        }
        function->max_dynamic_shared = DEFAULT_BLOCK_SHARED - function->shared_bytes;
        function->is_loaded = settings.eager_loading;
    }
    return CUDA_SUCCESS;
}

static CUresult load_module(CUmodule *handle, const void *image)
{
    REQUIRE_VALID(handle && image);
    TRY(engine_drain(true));
    int error = 0;
    char *copy = NULL;
    const char *text = image_text(image, &copy, &error);
    struct module *module = text ? module_parse(current_device(), text) : NULL;
    free(copy);
    TRY((CUresult)error);
    REQUIRE(module, CUDA_ERROR_OUT_OF_MEMORY);
    CUresult result = prepare_kernels(module);
    if (result != CUDA_SUCCESS) {
        module_free(module);
        return result;
    }
    module->context = current_context();
    module->next = driver.modules;
    driver.modules = module;
    *handle = (CUmodule)module;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(NEEDS_CONTEXT);
    return load_module(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *fatCubin)
{
    ENTER(NEEDS_CONTEXT);
    return load_module(module, fatCubin);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER(NEEDS_CONTEXT);
    struct module *module;
    TRY(engine_drain(false));
    TRY(find_module(hmod, &module));
    free_modules(NULL, module);
    return CUDA_SUCCESS;
}

static CUresult find_kernel_named(CUmodule handle, const char *name, struct function **kernel)
{
    struct module *module;
    TRY(find_module(handle, &module));
    for (uint32_t i = 0; i < module->function_count; i++) {
        *kernel = module->functions[i];
        if ((*kernel)->is_kernel && (*kernel)->is_defined && strcmp((*kernel)->name, name) == 0)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    struct function *kernel;
    REQUIRE_VALID(hfunc && name);
    TRY(find_kernel_named(hmod, name, &kernel));
    if (!kernel->is_loaded) {
        TRY(engine_drain(true));
        TRY(find_kernel_named(hmod, name, &kernel));
        kernel->is_loaded = true;
    }
    *hfunc = (CUfunction)kernel;
    return CUDA_SUCCESS;
}

/* The only way to a handle is cuModuleGetFunction, which has loaded the kernel. */
CUresult cuFuncLoad(CUfunction function)
{
    ENTER(NEEDS_CONTEXT);
    struct function *kernel;
    return find_kernel(function, &kernel);
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    struct module *module;
    REQUIRE_VALID(name && (dptr || bytes));
    TRY(find_module(hmod, &module));
    for (uint32_t i = 0; i < module->variable_count; i++) {
        if (strcmp(module->variables[i].name, name) != 0)
            continue;
        if (dptr)
            *dptr = module->variables[i].range->address;
        if (bytes)
            *bytes = module->variables[i].range->size;
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

uint32_t kernel_max_threads(const struct function *kernel)
{
    return kernel->max_threads ? smaller(kernel->max_threads, MAX_BLOCK_THREADS)
                               : MAX_BLOCK_THREADS;
}

static uint32_t kernel_attribute(const struct function *kernel, CUfunction_attribute attribute)
{
    uint32_t constant_bytes = 0;
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return kernel_max_threads(kernel);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return kernel->shared_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return kernel->local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return kernel_registers(kernel);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return kernel->module->target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return 90;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return kernel->max_dynamic_shared;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
        for (uint32_t i = 0; i < kernel->module->variable_count; i++)
            if (kernel->module->variables[i].range->is_constant)
                constant_bytes += kernel->module->variables[i].range->size;
        return constant_bytes;
    default:
        die("function attribute %d is not implemented", attribute);
    }
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER(NEEDS_CONTEXT);
    struct function *kernel;
    REQUIRE_VALID(pi);
    TRY(find_kernel(hfunc, &kernel));
    *pi = (int)kernel_attribute(kernel, attrib);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    ENTER(NEEDS_CONTEXT);
    struct function *kernel;
    TRY(find_kernel(hfunc, &kernel));
    if (attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return value >= -1 && value <= 100 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        die("setting function attribute %d is not implemented", attrib);
    int64_t limit = smaller(
        MAX_BLOCK_SHARED, device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
    REQUIRE_VALID(value >= 0 && value <= limit - kernel->shared_bytes);
    kernel->max_dynamic_shared = value;
    return CUDA_SUCCESS;
}
