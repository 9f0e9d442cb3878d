/* Streams. Their priorities change nothing, as a priority promises nothing. */
#include "driver/engine.h"

#include <stdlib.h>

CUresult find_stream(CUstream handle, struct stream **stream)
{
    if (handle == CU_STREAM_PER_THREAD)
        die("the per-thread default stream is not implemented");
    if (!handle || handle == CU_STREAM_LEGACY) {
        *stream = &current_context()->legacy_stream;
        return CUDA_SUCCESS;
    }
    for (*stream = driver.streams; *stream; *stream = (*stream)->next)
        if ((CUstream)*stream == handle)
            return CUDA_SUCCESS;
    return CUDA_ERROR_INVALID_HANDLE;
}

static void free_streams(const struct context *context, const struct stream *only)
{
    for (struct stream **link = &driver.streams; *link;) {
        struct stream *stream = *link;
        if (only ? stream == only : stream->context == context) {
            *link = stream->next;
            free(stream);
        } else {
            link = &stream->next;
        }
    }
}

void streams_free_all(const struct context *context)
{
    free_streams(context, NULL);
}

static CUresult create_stream(CUstream *handle, unsigned flags)
{
    REQUIRE_VALID(handle && (flags & ~CU_STREAM_NON_BLOCKING) == 0);
    struct stream *stream = allocate(1, sizeof *stream);
    *stream = (struct stream){ current_context(), flags == CU_STREAM_DEFAULT,
                               ++driver.last_stream_id, driver.streams };
    driver.streams = stream;
    *handle = (CUstream)stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags)
{
    ENTER(NEEDS_CONTEXT);
    return create_stream(phStream, Flags);
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned int flags, int priority)
{
    ENTER(NEEDS_CONTEXT);
    (void)priority;
    return create_stream(phStream, flags);
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    ENTER(NEEDS_CONTEXT);
    if (leastPriority)
        *leastPriority = 0;
    if (greatestPriority)
        *greatestPriority = -5;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    struct stream *stream;
    TRY(find_stream(hStream, &stream));
    REQUIRE(stream != &stream->context->legacy_stream, CUDA_ERROR_INVALID_HANDLE);
    free_streams(NULL, stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    struct stream *stream;
    TRY(find_stream(hStream, &stream));
    return engine_query(stream);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    struct stream *stream;
    TRY(find_stream(hStream, &stream));
    return engine_synchronize_stream(stream);
}
