/* The activation functions of neural networks, for lane and team handlers. Each is within 1e-6 of
 * the exact value, or 1e-6 of it relatively where that is more, and keeps a NaN. */
#ifndef RK_ACTIVATIONS_H
#define RK_ACTIVATIONS_H

#include "actor.h"

typedef enum rk_activation {
    RK_LINEAR, /* none */
    RK_RELU,
    RK_SIGMOID,
    RK_TANH,
    RK_SILU,
    RK_GELU /* the exact one, with erf */
} rk_activation;

RK_FUNCTION float rk_relu(float x)
{
    return x < 0 ? 0 : x;
}

RK_FUNCTION float rk_sigmoid(float x)
{
#if RK_ON_GPU && !RK_ON_OPENCL
    /* These two are four instructions, and their exact forms ten times as many. */
    return __fdividef(1, 1 + __expf(-x));
#else
    return 1 / (1 + expf(-x));
#endif
}

RK_FUNCTION float rk_tanh(float x)
{
    return 2 * rk_sigmoid(2 * x) - 1;
}

RK_FUNCTION float rk_silu(float x)
{
    return x * rk_sigmoid(x);
}

RK_FUNCTION float rk_gelu(float x)
{
    return x / 2 * (1 + erff(x * 0.70710678f));
}

RK_FUNCTION float rk_activate(rk_activation activation, float x)
{
    return activation == RK_RELU      ? rk_relu(x)
           : activation == RK_SIGMOID ? rk_sigmoid(x)
           : activation == RK_TANH    ? rk_tanh(x)
           : activation == RK_SILU    ? rk_silu(x)
           : activation == RK_GELU    ? rk_gelu(x)
                                      : x;
}

#endif
