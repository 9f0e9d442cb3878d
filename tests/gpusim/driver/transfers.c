/* Copies and memsets. As CUDA documents, a call without "Async" can still return before the device
 * has the data: only later work in an ordered stream is sure to see it. */
#include "driver/engine.h"
#include "memory/ordering.h"
#include "memory/ranges.h"
#include "memory/shadow.h"

#include <string.h>

enum { STEP_SIZE = 256 << 10, STAGING_SIZE = 1 << 20 };

static struct range *device_side(uint64_t address, uint64_t size)
{
    struct range *range = range_holding(address, size);
    if (!range)
        die("the memory at %#lx was freed with a copy still queued", address);
    return range;
}

static uint8_t *device_memory(uint64_t address, uint64_t size)
{
    struct range *range = device_side(address, size);
    range_fill(range, address - range->address, size);
    return range->memory + (address - range->address);
}

bool transfer_step(struct transfer *transfer)
{
    uint64_t done = transfer->done, size = transfer->size - done;
    if (transfer->from_host || transfer->from_device) {
        size = smaller(size, STEP_SIZE);
        memmove(transfer->to_host ? transfer->to_host + done
                                  : device_memory(transfer->to_device + done, size),
                transfer->from_host ? transfer->from_host + done
                                    : device_memory(transfer->from_device + done, size),
                size);
    } else {
        struct range *range = device_side(transfer->to_device, size);
        range_set(range, transfer->to_device - range->address, size, transfer->pattern);
    }
    if (transfer->to_device) {
        shadow_settle();
        ordering_note_copy();
    }
    transfer->done += size;
    return transfer->done == transfer->size;
}

static CUresult submit(struct transfer transfer, CUstream handle, bool waits)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    if (transfer.size == 0)
        return CUDA_SUCCESS;
    REQUIRE_VALID(transfer.to_host || range_holding(transfer.to_device, transfer.size));
    REQUIRE_VALID(!transfer.from_device || range_holding(transfer.from_device, transfer.size));
    /* Pageable memory is the caller's again as soon as the call returns. */
    bool pageable = (transfer.to_host && !host_range_holding(transfer.to_host)) ||
                    (transfer.from_host && !host_range_holding(transfer.from_host));
    if (pageable && transfer.from_host && transfer.size <= STAGING_SIZE) {
        if (waits)
            TRY(engine_synchronize_stream(stream));
        transfer.staging = memcpy(allocate(transfer.size, 1), transfer.from_host, transfer.size);
        transfer.from_host = transfer.staging;
        waits = pageable = false;
    }
    struct work *work = allocate(1, sizeof *work);
    work->transfer = transfer;
    engine_submit(work, stream);
    return waits || pageable ? engine_synchronize_stream(stream) : CUDA_SUCCESS;
}

static CUresult copy_in(CUdeviceptr to, const void *from, size_t size, CUstream stream, bool waits)
{
    REQUIRE_VALID(from || size == 0);
    return submit((struct transfer){ .to_device = to, .from_host = from, .size = size }, stream,
                  waits);
}

static CUresult copy_out(void *to, CUdeviceptr from, size_t size, CUstream stream, bool waits)
{
    REQUIRE_VALID(from || size == 0);
    return submit((struct transfer){ .to_host = to, .from_device = from, .size = size }, stream,
                  waits);
}

static CUresult copy_within(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    REQUIRE_VALID(from || size == 0);
    return submit((struct transfer){ .to_device = to, .from_device = from, .size = size }, stream,
                  false);
}

static CUresult set(CUdeviceptr to, uint32_t pattern, size_t unit, size_t count, CUstream stream,
                    bool is_async)
{
    const struct range *range = range_holding(to, 1);
    REQUIRE_VALID(to % unit == 0 && count <= SIZE_MAX / unit);
    return submit((struct transfer){ .to_device = to, .pattern = pattern, .size = unit * count },
                  stream, !is_async && range && range->is_host);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    ENTER(NEEDS_CONTEXT);
    return copy_in(dstDevice, srcHost, ByteCount, NULL, true);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_in(dstDevice, srcHost, ByteCount, hStream, false);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    ENTER(NEEDS_CONTEXT);
    return copy_out(dstHost, srcDevice, ByteCount, NULL, true);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_out(dstHost, srcDevice, ByteCount, hStream, false);
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    ENTER(NEEDS_CONTEXT);
    return copy_within(dstDevice, srcDevice, ByteCount, NULL);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return copy_within(dstDevice, srcDevice, ByteCount, hStream);
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    ENTER(NEEDS_CONTEXT);
    return set(dstDevice, uc * 0x01010101u, 1, N, NULL, false);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return set(dstDevice, uc * 0x01010101u, 1, N, hStream, true);
}

CUresult cuMemsetD32(CUdeviceptr dstDevice, unsigned int ui, size_t N)
{
    ENTER(NEEDS_CONTEXT);
    return set(dstDevice, ui, 4, N, NULL, false);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned int ui, size_t N, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    return set(dstDevice, ui, 4, N, hStream, true);
}
