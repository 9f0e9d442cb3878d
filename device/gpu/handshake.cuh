/* The kernel's side of the check that a runtime makes of a GPU before it uses it. */
#ifndef RK_DEVICE_GPU_HANDSHAKE_CUH
#define RK_DEVICE_GPU_HANDSHAKE_CUH

#include "../plan.h"
#include "sync.cuh"

/* Pairs with the release in advance_handshake(). */
RK_INLINE void rk_await_host_step(const uint64_t *challenge, uint64_t step)
{
    const uint64_t patience_ns = 2000000000, began = rk_gpu_now();
    while (RK_ACQUIRE(handshake_heard, challenge + RK_HANDSHAKE_WORDS) < step &&
           rk_gpu_now() - began < patience_ns)
        ;
}

/* One warp proves that data crosses the bus both ways while a kernel runs. */
RK_INLINE void rk_shake_hands(const uint64_t *challenge, struct rk_handshake_reply *reply,
                              uint64_t signature)
{
    if (threadIdx.x == 0)
        rk_store_relaxed(&reply->step, RK_SHAKE_LISTENING);
    rk_await_host_step(challenge, RK_SHAKE_ASKED);
    reply->echo[threadIdx.x] = ~rk_load_relaxed(challenge + threadIdx.x);
    RK_WARP_SYNC(handshake_echoed);
    if (threadIdx.x != 0)
        return;
    reply->wire_version = RK_WIRE_VERSION;
    reply->signature = signature;
    RK_FENCE_FOR_HOST(handshake_answered); /* pairs with the acquire in await_kernel_step() */
    rk_store_relaxed(&reply->step, RK_SHAKE_ANSWERED);
    rk_await_host_step(challenge, RK_SHAKE_HEARD);
}

#endif
