/* Three ways to learn that a key is due. A message is the time at which its key is, and a key that
 * is due gives one output and is forgotten. The message 0 asks for the worker's CPU time, and a
 * negative one cancels a timer. */
#include <rk/actor.h>
#include <time.h>

RK_FUNCTION int tell_cpu_time(int64_t *out)
{
    struct timespec now;
    if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now))
        return -errno;
    *out = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    return 1;
}

RK_LANE_ACTOR(by_lifetime, rk_none, int64_t, int64_t, int64_t)
{
    *state = *in;
    return *in ? 0 : tell_cpu_time(out);
}

RK_ON_EXPIRE(by_lifetime)
{
    *out = *state;
    return 1;
}

RK_LANE_ACTOR(by_timer, rk_none, int64_t, int64_t, int64_t)
{
    *state = *in;
    rk_set_timer(*in > 0 ? *in : 0);
    return *in ? 0 : tell_cpu_time(out);
}

RK_ON_TIMER(by_timer)
{
    *out = *state;
    rk_forget();
    return 1;
}

RK_LANE_ACTOR(by_tick, rk_none, int64_t, int64_t, int64_t)
{
    *state = *in;
    return *in ? 0 : tell_cpu_time(out);
}

RK_ON_TICK(by_tick)
{
    if (!*state || *state >= rk_time())
        return 0;
    *out = *state;
    rk_forget();
    return 1;
}

RK_MODULE(deadline_actors, by_lifetime, by_timer, by_tick);
