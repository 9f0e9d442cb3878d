/* The host's side of serve_ring. */
#ifndef GPUSIM_TEST_RING_H
#define GPUSIM_TEST_RING_H

#include "harness.h"
#include "kernels.h"

struct server {
    struct ring *ring;
    CUstream stream;
    uint32_t posted, checked;
};

/* Opens the GPU, and returns once the kernel polls. */
struct server server_start(unsigned blocks, enum ring_flaw flaw);
struct server server_start_with_requests(unsigned blocks, enum ring_flaw flaw, uint32_t count);
void server_stop(const struct server *server);

uint32_t request_word(uint32_t index, uint32_t column);
void server_post(struct server *server, uint32_t count);

/* Checks the replies that have come, and says whether they were right. */
bool server_check(struct server *server);

/* Sends that many requests in bursts. False at the first wrong reply. */
bool server_exchange(struct server *server, uint32_t count);

#endif
