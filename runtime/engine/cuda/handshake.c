/* Before any message: does data cross the bus both ways while a kernel runs, and is the kernel the
 * one that this module's CPU code expects? */
#include "base/clock.h"
#include "engine/cuda/cuda.h"

struct handshake {
    uint64_t challenge[RK_HANDSHAKE_WORDS], step;
    alignas(128) struct rk_handshake_reply reply;
};

static void advance_handshake(struct handshake *shake, uint64_t step)
{
    rk_store_release(&shake->step, step); /* pairs with rk_await_host_step() */
}

/* False if the kernel ended first, as it does on its own timer. */
static bool await_kernel_step(struct rk_cuda *cuda, const struct handshake *shake, uint64_t step)
{
    while (cuda->cu.cuStreamQuery(cuda->stream) == RK_CU_NOT_READY) {
        if (rk_load_acquire(&shake->reply.step) >= step) /* pairs with rk_shake_hands() */
            return true;
        rk_nap(50 * RK_US);
    }
    return false;
}

static bool exchange(struct rk_cuda *cuda, struct handshake *shake)
{
    bool intact = await_kernel_step(cuda, shake, RK_SHAKE_LISTENING);
    for (int at = 0; at < RK_HANDSHAKE_WORDS; at++)
        rk_store_relaxed(&shake->challenge[at], rk_hash(rk_cycles() + at));
    advance_handshake(shake, RK_SHAKE_ASKED);
    intact = intact && await_kernel_step(cuda, shake, RK_SHAKE_ANSWERED);
    for (int at = 0; at < RK_HANDSHAKE_WORDS; at++)
        intact = intact && shake->reply.echo[at] == ~shake->challenge[at];
    advance_handshake(shake, RK_SHAKE_HEARD);
    return intact;
}

static int check_reply(const struct rk_cuda *cuda, const struct rk_handshake_reply *reply,
                       bool intact)
{
    const rk_module *module = cuda->setup->module;
    if (!intact)
        return rk_fail(-EIO, "data did not cross intact between the host and a running kernel; a "
                             "profiler or debugger may be serialising launches; run rkctl doctor");
    if (reply->wire_version != RK_WIRE_VERSION)
        return rk_fail(-EPROTO,
                       "the GPU code of module '%s' is for wire version %llu and this library has "
                       "%d; rebuild it",
                       module->name, (unsigned long long)reply->wire_version, RK_WIRE_VERSION);
    if (reply->signature != rk_module_signature(cuda->setup->types, module->type_count))
        return rk_fail(-EPROTO,
                       "the CPU and GPU code of module '%s' describe different types; build both "
                       "from one source with the same definitions",
                       module->name);
    return 0;
}

int rk_handshake(struct rk_cuda *cuda, void *kernel)
{
    struct rk_memory memory;
    int status = rk_cuda_allocate_here(cuda, sizeof(struct handshake), true, &memory);
    if (status)
        return status;
    struct handshake *shake = memory.host, *mapped = memory.native;
    void *challenge = mapped->challenge, *reply = &mapped->reply;
    /* Cooperative, so that a driver that refuses those does it while falling back is still easy. */
    status = RK_CU(cuda, cuLaunchCooperativeKernel, kernel, 1, 1, 1, RK_HANDSHAKE_WORDS, 1, 1, 0,
                   cuda->stream, (void *[]){ &challenge, &reply });
    bool intact = !status && exchange(cuda, shake);
    if (!status)
        status = RK_CU(cuda, cuStreamSynchronize, cuda->stream);
    if (status)
        return status; /* the kernel may still write the page, so it stays */
    struct rk_handshake_reply heard = shake->reply;
    status = rk_cuda_free_here(cuda, &memory);
    return status ? status : check_reply(cuda, &heard, intact);
}
