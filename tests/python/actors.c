/* Every shape of actor and of C type that the Python tests need, in one module to compile once. */
#include <rk/window.h>
#include <unistd.h>

typedef struct {
    uint8_t flag;
    double price;
} quote;

typedef struct {
    float x[4];
} vector;

typedef float triple[3];

RK_LANE_ACTOR(tally, rk_none, int64_t, int64_t, int64_t)
{
    *out = *state += *in;
    return 1;
}

/* Fails a negative number with that code, and filters out multiples of three. */
RK_LANE_ACTOR(picky, rk_none, rk_none, int32_t, quote)
{
    out->price = *in;
    return *in < 0 ? *in : *in % 3 != 0;
}

/* Gives a number as many times as its last digit says; but the last of 9 goes to port 1. */
RK_OUTPUT(repeat, 1, int16_t);
RK_LANE_ACTOR(repeat, rk_none, rk_none, int32_t, int32_t)
{
    for (int at = 0; at < *in % 10; at++)
        out[at] = *in;
    if (*in % 10 == 9)
        *rk_out_to(repeat, 1, 8) = -9;
    return *in % 10;
}
RK_INPUT(repeat, 2, quote)
{
    *out = (int32_t)in->price;
    return 1;
}
RK_TRAITS(repeat, .max_outputs = 9);

typedef struct {
    struct {
        float weight[2][4], bias[2];
    } fc;
    struct {
        float gain;
    } stages[2];
} weights;

RK_LANE_ACTOR(affine, weights, rk_none, vector, triple)
{
    for (int row = 0; row < 2; row++) {
        (*out)[row] = params->fc.bias[row];
        for (int at = 0; at < 4; at++)
            (*out)[row] += params->fc.weight[row][at] * in->x[at];
    }
    (*out)[2] = params->stages[0].gain - params->stages[1].gain;
    return 1;
}

typedef struct {
    unsigned low : 3, high : 5;
} bits;

typedef struct {
    bool is_set;
    enum colour { RED = -1, BLUE = 7 } colour;
    char name[5];
    alignas(32) quote quotes[2];
    union {
        uint32_t whole;
        float real;
    };
    bits packed;
    triple rows[2];
} mixed;

RK_LANE_ACTOR(echo, rk_none, rk_none, mixed, mixed)
{
    *out = *in;
    out->colour = in->is_set && in->name[1] == 'b' ? BLUE : RED;
    out->rows[1][2] = (float)in->quotes[1].price + in->real + (float)in->packed.high;
    rk_set_length(0, rk_length());
    return 1;
}

typedef char page[4096];

RK_LANE_ACTOR(slow, rk_none, rk_none, page, int32_t)
{
    return usleep(1000);
}

RK_BUFFERS(lookup, 1);
RK_LANE_ACTOR(lookup, rk_none, rk_none, uint8_t, float)
{
    *out = rk_buffer(const float, 0)[*in];
    return 1;
}

RK_TUMBLING_WINDOW(total, rk_none, double, double, double)
{
    *state += *in;
}
RK_WINDOW_RESULT(total)
{
    *out = *state;
    return 1;
}

RK_MODULE(tested, tally, picky, repeat, affine, echo, slow, lookup, total_in, total);
