/* A module that compiles as it is, and breaks one rule of layers under each define. */
#include <rk/fft.h>
#include <rk/layers.h>

/* A program may have macros of these names. */
#define DENSE 4
#define BIAS 0.5f

RK_NETWORK(network, RK_DENSE(square, DENSE, 4), RK_CONV1D(conv, 2, 3, 3));

typedef struct values {
    float three[3], four[4], other[4], five[5], signal[2][8], by_frame[8][2], filtered[3][6];
    int integers[4];
    rk_complex points[4], few_points[2];
} values;
typedef rk_complex four_points[4];

#ifdef odd_fft
RK_FFT_PLAN(plan, 12);
#else
RK_FFT_PLAN(plan, 4);
#endif

#ifdef layer_in_team
RK_TEAM_ACTOR(model, network, rk_none, values, values)
#else
RK_NETWORK_ACTOR(model, network, rk_none, values, values)
#endif
{
#if defined(short_input)
    rk_dense(params->square, in->three, out->four, RK_RELU);
#elif defined(long_output)
    rk_dense(params->square, in->four, out->five, RK_RELU);
#elif defined(pointer_input)
    const float *pointer = in->four;
    rk_dense(params->square, pointer, out->four, RK_RELU);
#elif defined(integer_input)
    rk_dense(params->square, in->integers, out->four, RK_RELU);
#elif defined(channels_last)
    rk_conv1d(params->conv, in->by_frame, 1, 0, out->filtered, RK_RELU);
#elif defined(wrong_stride)
    rk_conv1d(params->conv, in->signal, 2, 0, out->filtered, RK_RELU);
#elif defined(layer_in_place)
    rk_dense(params->square, out->four, out->four, RK_RELU);
#elif defined(local_output)
    float hidden[4];
    rk_dense(params->square, in->four, hidden, RK_RELU);
    rk_dense(params->square, hidden, out->four, RK_RELU);
#elif defined(local_softmax)
    values local = *in;
    rk_softmax(local.four);
#elif defined(local_fft_work)
    plan_work work;
    rk_fft(plan, in->points, out->points, &work);
#elif defined(fft_in_its_work)
    rk_fft(plan, in->points, *rk_scratch(four_points), rk_scratch(plan_work));
#elif defined(layer_in_loop)
    RK_FOR(i, 2)
        rk_dense(params->square, in->four, out->four, RK_RELU);
#elif defined(short_fft)
    rk_fft(plan, in->few_points, out->points, rk_scratch(plan_work));
#elif !defined(layer_in_second_team)
    rk_dense(params->square, in->four, out->four, RK_RELU);
    rk_dense(params->square, out->four, out->other, RK_RELU);
    rk_conv1d(params->conv, in->signal, 1, 0, out->filtered, RK_RELU);
    rk_fft(plan, in->points, out->points, rk_scratch(plan_work));
#endif
    return 1;
}
#ifdef own_local
RK_TRAITS(model, .scratch = sizeof(plan_work), .local = 64);
#else
RK_TRAITS(model, .scratch = sizeof(plan_work));
#endif

RK_TEAM_ACTOR(plain, network, rk_none, values, values)
{
#ifdef layer_in_second_team
    rk_dense(params->square, in->four, out->four, RK_RELU);
#endif
    return 0;
}

RK_MODULE(shapes, model, plain);
