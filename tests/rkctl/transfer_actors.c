#include <rk/actor.h>

/* Answers with the message plus its key. Input 1 answers on output 1, in the low byte only. */
RK_OUTPUT(add_key, 1, uint32_t);
RK_LANE_ACTOR(add_key, rk_none, uint64_t, uint64_t, uint64_t)
{
    *out = *in + rk_key();
    return 1;
}

RK_INPUT(add_key, 1, uint32_t)
{
    *rk_out_to(add_key, 1, 0) = *in;
    rk_set_length(0, 1);
    return 1;
}

RK_LANE_ACTOR(signal_only, rk_none, rk_none, rk_none, rk_none)
{
    return 1;
}

RK_MODULE(transfer_actors, add_key, signal_only);
