#include "ring.h"

struct server server_start(unsigned blocks, enum ring_flaw flaw)
{
    return server_start_with_requests(blocks, flaw, 0);
}

struct server server_start_with_requests(unsigned blocks, enum ring_flaw flaw, uint32_t count)
{
    CUdeviceptr ring;
    open_gpu(protocols_image);
    struct server server = { .ring = mapped_zeros(sizeof(struct ring), &ring),
                             .stream = new_stream() };
    CUdeviceptr handoff = device_zeros(sizeof(struct handoff));
    server_post(&server, count);
    OK(cu.LaunchCooperativeKernel(kernel_named("serve_ring"), blocks, 1, 1, RING_THREADS, 1, 1, 0,
                                  server.stream, (void *[]){ &ring, &handoff, &flaw }));
    if (count == 0 && !await_word(server.stream, &server.ring->ready, 1, 10))
        OK(CUDA_ERROR_TIMEOUT);
    return server;
}

void server_stop(const struct server *server)
{
    __atomic_store_n(&server->ring->stop, 1, __ATOMIC_RELEASE);
    OK(cu.StreamSynchronize(server->stream));
}

uint32_t request_word(uint32_t index, uint32_t column)
{
    return (index * SLOT_WORDS + column + 1) * 2654435761u;
}

void server_post(struct server *server, uint32_t count)
{
    for (; count > 0; count--, server->posted++)
        for (uint32_t column = 0; column < SLOT_WORDS; column++)
            __atomic_store_n(&server->ring->requests[server->posted % RING_SLOTS][column],
                             request_word(server->posted, column), __ATOMIC_RELAXED);
    __atomic_store_n(&server->ring->posted, server->posted, __ATOMIC_RELEASE);
}

bool server_check(struct server *server)
{
    uint32_t replied = __atomic_load_n(&server->ring->replied, __ATOMIC_ACQUIRE);
    for (; server->checked < replied; server->checked++)
        for (uint32_t column = 0; column < SLOT_WORDS; column++)
            if (__atomic_load_n(&server->ring->replies[server->checked % RING_SLOTS][column],
                                __ATOMIC_RELAXED) !=
                REPLY_TO(request_word(server->checked, column)))
                return false;
    return true;
}

bool server_exchange(struct server *server, uint32_t count)
{
    for (uint32_t end = server->posted + count; server->checked < end;) {
        uint32_t burst = 1 + request_word(server->posted, 0) % 23;
        burst = burst < end - server->posted ? burst : end - server->posted;
        if (burst > 0 && server->posted + burst - server->checked <= RING_SLOTS)
            server_post(server, burst);
        EXPECT_RESULT(cu.StreamQuery(server->stream), CUDA_ERROR_NOT_READY);
        sleep_us(10);
        if (!server_check(server))
            return false;
    }
    return true;
}
