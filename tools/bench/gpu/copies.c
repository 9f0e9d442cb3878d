/* 1 MiB to the device and back by the copy engines. With several streams, both directions of the
 * bus are busy at once. */
#include <stdlib.h>

#include "bulk.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/cpus.h"
#include "harness/fail.h"

struct lane {
    bulk *sent, *reply;
    uint64_t on_device;
    void *stream;
};

struct copier {
    struct lane *lanes;
    size_t count;
};

static void send_bulk(void *context, uint64_t first, size_t count)
{
    const struct copier *copier = context;
    for (uint64_t number = first; number < first + count; number++) {
        const struct lane *lane = &copier->lanes[number % copier->count];
        write_bulk(lane->sent, number, copier->count);
        CU(cuMemcpyHtoDAsync, lane->on_device, lane->sent, sizeof(bulk), lane->stream);
        CU(cuMemcpyDtoHAsync, lane->reply, lane->on_device, sizeof(bulk), lane->stream);
    }
}

static void receive_bulk(void *context, uint64_t first, size_t count)
{
    const struct copier *copier = context;
    for (uint64_t number = first; number < first + count; number++) {
        const struct lane *lane = &copier->lanes[number % copier->count];
        CU(cuStreamSynchronize, lane->stream);
        if (!is_bulk(lane->reply, number, copier->count))
            fail_reply(number);
    }
}

void copy_bandwidth(int variant, double *figures)
{
    struct copier copier = { allocate(variant * sizeof(struct lane)), (size_t)variant };
    struct flow flow = { send_bulk, receive_bulk, &copier, 1, copier.count };
    pin_to_seat(CLIENT_SEAT);
    for (struct lane *lane = copier.lanes; lane < copier.lanes + copier.count; lane++) {
        lane->sent = allocate_pinned(sizeof(bulk), NULL);
        lane->reply = allocate_pinned(sizeof(bulk), NULL);
        lane->stream = open_stream();
        CU(cuMemAlloc, &lane->on_device, sizeof(bulk));
    }
    figures[0] = time_flow(&flow) * sizeof(bulk) / 1e9;
    for (struct lane *lane = copier.lanes; lane < copier.lanes + copier.count; lane++) {
        CU(cuStreamDestroy, lane->stream);
        CU(cuMemFree, lane->on_device);
        CU(cuMemFreeHost, lane->reply);
        CU(cuMemFreeHost, lane->sent);
    }
    free(copier.lanes);
}
