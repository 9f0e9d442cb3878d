/* Launches, and how many blocks fit. */
#include "driver/engine.h"

#include <string.h>

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    ENTER(NEEDS_CONTEXT);
    struct function *kernel;
    REQUIRE_VALID(numBlocks && blockSize > 0);
    TRY(find_kernel(func, &kernel));
    bool possible = (uint32_t)blockSize <= kernel_max_threads(kernel) &&
                    dynamicSMemSize <= kernel->max_dynamic_shared;
    *numBlocks = possible ? (int)kernel_occupancy(kernel, blockSize, dynamicSMemSize) : 0;
    return CUDA_SUCCESS;
}

static CUresult check_shape(struct grid *grid)
{
    const struct function *kernel = grid->kernel;
    grid->block_count = grid->block_threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t most_blocks = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
        uint32_t most_threads = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
        REQUIRE_VALID(grid->size[axis] > 0 && grid->size[axis] <= most_blocks);
        REQUIRE_VALID(grid->block_size[axis] > 0 && grid->block_size[axis] <= most_threads);
        grid->block_count *= grid->size[axis];
        grid->block_threads *= grid->block_size[axis];
    }
    REQUIRE_VALID(grid->block_threads <= kernel_max_threads(kernel));
    REQUIRE_VALID(!kernel->required_threads || grid->block_threads == kernel->required_threads);
    REQUIRE_VALID(grid->dynamic_shared <= kernel->max_dynamic_shared);
    uint64_t per_sm = kernel_occupancy(kernel, grid->block_threads, grid->dynamic_shared);
    REQUIRE(per_sm > 0, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    if (grid->is_cooperative) {
        REQUIRE(device_attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH), CUDA_ERROR_NOT_SUPPORTED);
        REQUIRE(grid->block_count <= per_sm * settings.sms,
                CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    }
    return CUDA_SUCCESS;
}

static CUresult find_parameter_buffer(const struct function *kernel, void **extra, void **buffer)
{
    size_t size = 0;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            *buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = *(size_t *)extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return *buffer && size >= kernel->parameter_bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult launch(struct grid grid, CUfunction function, CUstream handle, void **parameters,
                       void **extra)
{
    struct context *context = current_context();
    struct function *kernel;
    struct stream *stream;
    TRY(find_kernel(function, &kernel));
    /* Growing the stack waits for the GPU. */
    if (kernel->local_bytes > context->stack_limit) {
        TRY(engine_drain(false));
        TRY(find_kernel(function, &kernel));
        context->stack_limit = kernel->local_bytes;
    }
    TRY(find_stream(handle, &stream));
    REQUIRE(kernel->module->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    grid.kernel = kernel;
    grid.device = stream->context->device;
    TRY(check_shape(&grid));
    void *buffer = NULL;
    REQUIRE_VALID(!(parameters && extra) && (parameters || extra || !kernel->parameter_count));
    if (extra)
        TRY(find_parameter_buffer(kernel, extra, &buffer));

    struct work *work = allocate(1, sizeof *work);
    work->grid = grid;
    work->grid.parameters = allocate(kernel->parameter_bytes, 1);
    if (buffer)
        memcpy(work->grid.parameters, buffer, kernel->parameter_bytes);
    for (uint32_t i = 0; parameters && i < kernel->parameter_count; i++)
        memcpy(work->grid.parameters + kernel->parameters[i].offset, parameters[i],
               kernel->parameters[i].size);
    engine_submit(work, stream);
    return settings.launch_blocking ? engine_synchronize_stream(stream) : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    ENTER(NEEDS_CONTEXT);
    struct grid grid = { .size = { gridDimX, gridDimY, gridDimZ },
                         .block_size = { blockDimX, blockDimY, blockDimZ },
                         .dynamic_shared = sharedMemBytes };
    return launch(grid, f, hStream, kernelParams, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                                   unsigned int gridDimZ, unsigned int blockDimX,
                                   unsigned int blockDimY, unsigned int blockDimZ,
                                   unsigned int sharedMemBytes, CUstream hStream,
                                   void **kernelParams)
{
    ENTER(NEEDS_CONTEXT);
    struct grid grid = { .size = { gridDimX, gridDimY, gridDimZ },
                         .block_size = { blockDimX, blockDimY, blockDimZ },
                         .dynamic_shared = sharedMemBytes,
                         .is_cooperative = true };
    return launch(grid, f, hStream, kernelParams, NULL);
}
