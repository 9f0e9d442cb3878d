/* Contexts, and each thread's stack of them. None is ever freed, so a stale handle is noticed. */
#include "driver/engine.h"

enum { MAX_CONTEXT_DEPTH = 32, DEFAULT_STACK_LIMIT = 1024 };

static struct context *primaries[MAX_DEVICES];
static _Thread_local struct context *context_stack[MAX_CONTEXT_DEPTH];
static _Thread_local int context_depth;

struct context *current_context(void)
{
    return context_depth > 0 ? context_stack[context_depth - 1] : NULL;
}

int current_device(void)
{
    return current_context() ? current_context()->device : 0;
}

CUresult check_current_context(void)
{
    const struct context *context = current_context();
    REQUIRE(context, CUDA_ERROR_INVALID_CONTEXT);
    return context->is_active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static CUresult find_context(CUcontext handle, struct context **found)
{
    for (*found = driver.contexts; *found; *found = (*found)->next)
        if ((CUcontext)*found == handle && ((*found)->is_active || (*found)->is_primary))
            return CUDA_SUCCESS;
    return CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult find_context_or_current(CUcontext handle, struct context **found)
{
    *found = current_context();
    return handle ? find_context(handle, found) : check_current_context();
}

static struct context *new_context(CUdevice device)
{
    struct context *context = allocate(1, sizeof *context);
    context->device = device;
    context->stack_limit = DEFAULT_STACK_LIMIT;
    context->legacy_stream = (struct stream){ context, true, ++driver.last_stream_id, NULL };
    context->next = driver.contexts;
    driver.contexts = context;
    return context;
}

/* No call cancels a kernel, so this waits for one, if need be for ever. It works after a fault. */
static CUresult deactivate(struct context *context)
{
    if (!context->is_active)
        return CUDA_SUCCESS;
    REQUIRE(engine_drain_device(context->device, false) != CUDA_ERROR_DEINITIALIZED,
            CUDA_ERROR_DEINITIALIZED);
    context->is_active = false;
    context->stack_limit = DEFAULT_STACK_LIMIT;
    streams_free_all(context);
    modules_free_all(context);
    allocations_free_all(context);
    return CUDA_SUCCESS;
}

static CUresult find_primary(CUdevice device, struct context **primary)
{
    TRY(check_device(device));
    if (!primaries[device]) {
        primaries[device] = new_context(device);
        primaries[device]->is_primary = true;
    }
    *primary = primaries[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    struct context *primary;
    TRY(find_primary(dev, &primary));
    TRY(check_health(dev));
    REQUIRE_VALID(pctx);
    primary->references++;
    primary->is_active = true;
    *pctx = (CUcontext)primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    ENTER(NEEDS_INIT);
    struct context *primary;
    TRY(find_primary(dev, &primary));
    REQUIRE(primary->references > 0, CUDA_ERROR_INVALID_CONTEXT);
    return --primary->references == 0 ? deactivate(primary) : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    ENTER(NEEDS_INIT);
    struct context *primary;
    TRY(find_primary(dev, &primary));
    return deactivate(primary);
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned int flags)
{
    ENTER(NEEDS_INIT);
    struct context *primary;
    TRY(find_primary(dev, &primary));
    REQUIRE_VALID((flags & ~CU_CTX_FLAGS_MASK) == 0);
    primary->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active)
{
    ENTER(NEEDS_INIT);
    struct context *primary;
    REQUIRE_VALID(flags && active);
    TRY(find_primary(dev, &primary));
    *flags = primary->flags;
    *active = primary->is_active;
    return CUDA_SUCCESS;
}

static void push_context(struct context *context)
{
    if (context_depth == MAX_CONTEXT_DEPTH)
        die("more than %d contexts on one thread's stack is not implemented", MAX_CONTEXT_DEPTH);
    context_stack[context_depth++] = context;
}

CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned int flags, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    TRY(check_device(dev));
    TRY(check_health(dev));
    REQUIRE_VALID(pctx && (flags & ~CU_CTX_FLAGS_MASK) == 0);
    struct context *context = new_context(dev);
    context->is_active = true;
    context->flags = flags;
    push_context(context);
    *pctx = (CUcontext)context;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12050
CUresult cuCtxCreate_v4(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned int flags,
                        CUdevice dev)
{
    if (ctxCreateParams && (ctxCreateParams->numExecAffinityParams || ctxCreateParams->cigParams))
        die("cuCtxCreate with parameters is not implemented");
    return cuCtxCreate_v2(pctx, flags, dev);
}
#endif

CUresult cuCtxDestroy(CUcontext ctx)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    REQUIRE_VALID(ctx);
    TRY(find_context(ctx, &context));
    REQUIRE(!context->is_primary, CUDA_ERROR_INVALID_CONTEXT);
    context_depth -= current_context() == context;
    return deactivate(context);
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    ENTER(NEEDS_INIT);
    struct context *context = NULL;
    if (ctx)
        TRY(find_context(ctx, &context));
    context_depth -= context_depth > 0;
    if (context)
        push_context(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    ENTER(NEEDS_INIT);
    REQUIRE_VALID(pctx);
    *pctx = (CUcontext)current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    TRY(find_context(ctx, &context));
    push_context(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    ENTER(NEEDS_INIT);
    REQUIRE(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (pctx)
        *pctx = (CUcontext)current_context();
    context_depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    REQUIRE_VALID(device);
    TRY(find_context_or_current(ctx, &context));
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
    ENTER(NEEDS_HEALTH);
    struct context *context;
    TRY(find_context_or_current(ctx, &context));
    return engine_synchronize_context(context);
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
}

static void expect_stack_limit(CUlimit limit)
{
    if (limit != CU_LIMIT_STACK_SIZE)
        die("context limit %d is not implemented", limit);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER(NEEDS_CONTEXT);
    expect_stack_limit(limit);
    TRY(engine_drain(false));
    current_context()->stack_limit = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *pvalue, CUlimit limit)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_VALID(pvalue);
    expect_stack_limit(limit);
    *pvalue = current_context()->stack_limit;
    return CUDA_SUCCESS;
}
