/* A kernel cannot wake a thread, so while one flies this thread watches the rings of those who
 * sleep. It makes no CUDA call, and so goes on when the pilot is blocked in one. */
#include "backend/cuda/cuda.h"
#include "base/clock.h"

#define SHORTEST_NAP_NS (10 * RK_US)
#define LONGEST_NAP_NS (500 * RK_US)

bool rk_relay_pass(struct rk_cuda *cuda)
{
    bool sleepers = false;
    for (const struct rk_cuda_node *on = cuda->nodes; on; on = on->next) {
        const struct rk_node *node = &on->node;
        for (uint32_t at = 0; at < node->shard.input_count; at++) {
            struct rk_ring *ring = node->inputs[at].ring.owner;
            sleepers |= rk_bell_relay(&ring->drained, ring->host.consumed);
        }
        for (uint32_t at = 0; at < node->shard.route_count; at++) {
            struct rk_ring *ring = node->routes[at].ring.owner;
            sleepers |= rk_bell_relay(&ring->filled, ring->host.doorbell);
        }
    }
    return sleepers;
}

void *rk_relay_main(void *argument)
{
    struct rk_cuda *cuda = argument;
    int64_t nap_ns = SHORTEST_NAP_NS;
    rk_thread_sharpen_timers();
    for (;;) {
        /* A nap adds at most an eighth to the wait of whoever fell asleep last. */
        nap_ns = rk_waiter_was_woken(&cuda->relay) ? SHORTEST_NAP_NS
                                                   : RK_MIN(nap_ns + nap_ns / 8, LONGEST_NAP_NS);
        rk_waiter_reset(&cuda->relay);
        pthread_mutex_lock(&cuda->lock);
        bool quit = cuda->quit, sleepers = cuda->flying && rk_relay_pass(cuda);
        pthread_mutex_unlock(&cuda->lock);
        if (quit)
            return NULL;
        rk_waiter_sleep(&cuda->relay, sleepers ? nap_ns : RK_FOREVER);
    }
}
