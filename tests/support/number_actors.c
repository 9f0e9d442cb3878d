/* Plain actors for tests of everything around a handler. */
#include <rk/actor.h>
#include <time.h>

#include "number_types.h"

RK_LANE_ACTOR(echo, rk_none, rk_none, numbered, numbered)
{
    *out = *in;
    return in->number == FAILING_NUMBER ? -EDOM : 1;
}

/* Numbers a key's messages itself: an echo only if none was lost or doubled, nor any state. */
RK_LANE_ACTOR(recount, rk_none, uint64_t, numbered, numbered)
{
    *out = *in;
    out->number = (*state)++;
    return 1;
}

RK_FUNCTION int64_t read_clock(void)
{
#if RK_ON_GPU
    int64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
#endif
}

RK_FUNCTION void doze(void)
{
#if RK_ON_GPU
    __nanosleep(20000);
#else
    struct timespec moment = { 0, 20000 };
    nanosleep(&moment, NULL);
#endif
}

/* Takes as many nanoseconds as the message says, so even a "stuck" kernel ends by itself. */
RK_LANE_ACTOR(dawdle, rk_none, rk_none, int64_t, int64_t)
{
    int64_t end = read_clock() + *in;
    while (read_clock() < end)
        doze();
    *out = *in;
    return 1;
}

RK_MODULE(number_module, echo, recount, dawdle);
