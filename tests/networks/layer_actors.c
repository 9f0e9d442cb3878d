#include <rk/layers.h>

#include "layer_cases.h"

#define GATES(name, inputs, units) float name[4 * (units)];
typedef struct layer_work {
    LSTM_CASES(GATES)
} layer_work;

#define RUN_DENSE(name, inputs, outputs, activation) \
    rk_dense(params->name, in->name, out->name, activation);
#define RUN_CONV(name, inputs, outputs, taps, length, stride, padding, activation) \
    RK_THEN                                                                        \
    rk_conv1d(params->name, in->name, stride, padding, out->name, activation);
#define RUN_LSTM(name, inputs, units) \
    rk_lstm(params->name, in->name, state->name.hidden, state->name.cell, work->name);

#define EVERY_LAYER(name, Network)                                             \
    RK_NETWORK_ACTOR(name, Network, layer_memory, layer_inputs, layer_outputs) \
    {                                                                          \
        layer_work *work = rk_scratch(layer_work);                             \
        DENSE_CASES(RUN_DENSE)                                                 \
        CONV_CASES(RUN_CONV)                                                   \
        LSTM_CASES(RUN_LSTM)                                                   \
        rk_dense(params->flat, in->flat, out->flat, RK_LINEAR);                \
        RK_FOR(at, CLASSES)                                                    \
            out->scores[at] = in->scores[at];                                  \
        rk_softmax(out->scores);                                               \
        RK_ONCE out->memory = *state;                                          \
        return 1;                                                              \
    }

EVERY_LAYER(on_chip, small_network)
RK_TRAITS(on_chip, .scratch = sizeof(layer_work));

/* Only CUDA keeps weights on chip, so the others are spared the time to compile the rest. */
#if RK_ON_GPU && !RK_ON_OPENCL
EVERY_LAYER(off_chip, large_network)
#else
RK_NETWORK_ACTOR(off_chip, large_network, layer_memory, layer_inputs, layer_outputs)
{
    return -ENOTSUP;
}
#endif
RK_TRAITS(off_chip, .scratch = sizeof(layer_work), .blocks = 3);

RK_NETWORK_ACTOR(tight, tight_network, rk_none, tight_values, tight_values)
{
#if RK_ON_GPU && !RK_ON_OPENCL
    rk_dense(params->first, in->x, out->first, RK_LINEAR);
    rk_dense(params->second, in->x, out->second, RK_LINEAR);
#endif
    return 1;
}

RK_MODULE(layer_actors, on_chip, off_chip, tight);
