/* The floor for a resident kernel: one mapped word each way. */
#include <stdalign.h>
#include <stdatomic.h>

#include "gpu/contenders.h"
#include "gpu/device.h"
#include "gpu/kernels.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/trips.h"
#include "variant.h"

/* Far longer than a round, and than a healthy trip, respectively. */
#define KERNEL_LIFE_NS UINT64_C(10000000000)
enum { POLLS_A_QUERY = 1 << 20 };

struct flags {
    alignas(128) _Atomic uint64_t there;
    alignas(128) _Atomic uint64_t back;
};

struct game {
    struct flags *flags;
    void *stream;
};

static void trip(void *context, uint64_t number)
{
    const struct game *game = context;
    struct flags *flags = game->flags;
    uint64_t reply;
    atomic_store_explicit(&flags->there, number, memory_order_relaxed);
    for (uint32_t polls = 1;
         (reply = atomic_load_explicit(&flags->back, memory_order_relaxed)) == number - 1; polls++)
        if (polls % POLLS_A_QUERY == 0 && !kernel_is_running(game->stream))
            fail("the kernel ended before its round did; a profiler may be serialising launches");
    if (reply != number)
        fail_reply(number);
}

void flag_round_trip(int variant, double *figures)
{
    uint64_t mapped, life_ns = KERNEL_LIFE_NS, pause_ns = kernel_variant.pause_ns;
    pin_to_seat(CLIENT_SEAT);
    struct game game = { allocate_pinned(sizeof(struct flags), &mapped), open_stream() };
    uint64_t there = mapped + offsetof(struct flags, there);
    uint64_t back = mapped + offsetof(struct flags, back);
    CU(cuLaunchKernel, find_kernel(pause_ns ? "return_flag_and_pause" : "return_flag"), 1, 1, 1, 1,
       1, 1, 0, game.stream, (void *[]){ &there, &back, &life_ns, &pause_ns }, NULL);
    time_trips(trip, &game, variant, figures);
    atomic_store(&game.flags->there, FLAG_STOP);
    CU(cuStreamSynchronize, game.stream);
    CU(cuStreamDestroy, game.stream);
    CU(cuMemFreeHost, game.flags);
}
