#include <rk/activations.h>
#include <rk/fft.h>

#include "fft_cases.h"

#define PLAN(size) RK_FFT_PLAN(fft##size, size);
FORWARD_SIZES(PLAN)
IN_PLACE_INVERSE_SIZES(PLAN)

#define FORWARD(size) rk_fft(fft##size, in->of##size, out->of##size, rk_scratch(fft##size##_work));
#define INVERSE(size)                         \
    RK_FOR(at, size)                          \
        out->of##size[at] = in->of##size[at]; \
    RK_THEN                                   \
    rk_inverse_fft(fft##size, out->of##size, out->of##size, rk_scratch(fft##size##_work));

RK_TEAM_ACTOR(transforms, rk_none, rk_none, signals, signals)
{
    FORWARD_SIZES(FORWARD)
    IN_PLACE_INVERSE_SIZES(INVERSE)
    return 1;
}

RK_INPUT(transforms, 1, float)
{
    RK_FOR(activation, ACTIVATIONS)
        out->of16[activation].re = rk_activate((rk_activation)activation, *in);
    rk_set_length(0, offsetof(signals, of32));
    return 1;
}

RK_TRAITS(transforms, .scratch = sizeof(fft2048_work), .blocks = 3);

RK_MODULE(fft_actors, transforms);
