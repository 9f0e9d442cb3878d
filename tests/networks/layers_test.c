/* The layers against their definitions, in double precision. */
#include <math.h>
#include <rk/activations.h>

#include "layer_cases.h"
#include "reference.h"
#include "support/support.h"

extern const rk_module layer_actors;

enum { STEPS = 3 };
#define TOLERANCE 2e-5

static union {
    small_network small;
    large_network large;
} weights;

static void expect_near(const char *name, int at, float got, double wanted)
{
    if (!(fabs(got - wanted) <= TOLERANCE * fmax(1, fabs(wanted))))
        cr_assert_fail("output %d of %s is %.9g, not %.9g", at, name, got, wanted);
}

struct shape {
    int inputs, outputs, taps, length, stride, padding;
    rk_activation activation;
};

static double sum_for(struct shape shape, const float *weight, const float *x, int row, int frame)
{
    double sum = 0;
    for (int input = 0; input < shape.inputs; input++)
        for (int tap = 0; tap < shape.taps; tap++) {
            const int at = frame * shape.stride + tap - shape.padding;
            if (at >= 0 && at < shape.length)
                sum += (double)weight[(row * shape.inputs + input) * shape.taps + tap] *
                       x[input * shape.length + at];
        }
    return sum;
}

static void check_conv(const char *name, struct shape shape, const void *weight, const float *bias,
                       const void *x, const void *y)
{
    const int frames = FRAMES(shape.taps, shape.length, shape.stride, shape.padding);
    for (int at = 0; at < shape.outputs * frames; at++) {
        const double sum = sum_for(shape, weight, x, at / frames, at % frames);
        expect_near(name, at, ((const float *)y)[at],
                    exact_activation(shape.activation, sum + (bias ? bias[at / frames] : 0)));
    }
}

/* Each has `weight`, `bias` and `x` of the inputs first, and of the hidden units second. */
struct lstm_step {
    int inputs, units;
    const void *weight[2];
    const float *bias[2], *x[2], *cell, *new_hidden, *new_cell;
};

static void check_lstm(const char *name, struct lstm_step step)
{
    for (int unit = 0; unit < step.units; unit++) {
        double gates[4] = { 0 };
        for (int at = 0; at < 8; at++) {
            const int term = at % 2, row = at / 2 * step.units + unit;
            const struct shape shape = { term ? step.units : step.inputs, 0, 1, 1, 1 };
            gates[at / 2] +=
                sum_for(shape, step.weight[term], step.x[term], row, 0) + step.bias[term][row];
        }
        const double cell = exact_activation(RK_SIGMOID, gates[1]) * step.cell[unit] +
                            exact_activation(RK_SIGMOID, gates[0]) * tanh(gates[2]);
        expect_near(name, unit, step.new_cell[unit], cell);
        expect_near(name, unit, step.new_hidden[unit],
                    exact_activation(RK_SIGMOID, gates[3]) * tanh(cell));
    }
}

static void check_softmax(const float *x, const float *y)
{
    double sum = 0;
    for (int at = 0; at < CLASSES; at++)
        sum += exp((double)x[at]);
    for (int at = 0; at < CLASSES; at++)
        expect_near("softmax", at, y[at] * CLASSES, exp((double)x[at]) / sum * CLASSES);
}

#define CHECK_CONV(name, ...)                                                                    \
    check_conv(#name, (struct shape){ __VA_ARGS__ }, net->name.weight, net->name.bias, in->name, \
               out->name);
#define CHECK_DENSE(name, inputs, outputs, activation) \
    CHECK_CONV(name, inputs, outputs, 1, 1, 1, 0, activation)
#define CHECK_LSTM(name, inputs, units)                                                 \
    check_lstm(#name, (struct lstm_step){ inputs,                                       \
                                          units,                                        \
                                          { net->name.weight_ih, net->name.weight_hh }, \
                                          { net->name.bias_ih, net->name.bias_hh },     \
                                          { in->name, before->name.hidden },            \
                                          before->name.cell,                            \
                                          out->memory.name.hidden,                      \
                                          out->memory.name.cell });

static void check_outputs(const layer_inputs *in, const layer_memory *before,
                          const layer_outputs *out)
{
    const small_network *net = &weights.small;
    DENSE_CASES(CHECK_DENSE)
    CONV_CASES(CHECK_CONV)
    LSTM_CASES(CHECK_LSTM)
    check_conv("flat", (struct shape){ 12, 3, 1, 1, 1 }, net->flat.weight, NULL, in->flat,
               out->flat);
    check_softmax(in->scores, out->scores);
}

/* The weights change before the last step. */
static void check_steps(const char *type, struct rig_opts opts)
{
    const size_t size = strcmp(type, "on_chip") == 0 ? sizeof weights.small : sizeof weights.large;
    fill_with_noise(&weights, sizeof weights, 0.5f);
    opts.actor.params = &weights;
    opts.actor.params_size = size;
    struct rig rig = open_rig(&layer_actors, type, &opts);
    layer_memory before = { 0 };
    for (int step = 0; step < STEPS; step++) {
        static layer_inputs in;
        static layer_outputs out;
        if (step == STEPS - 1) {
            fill_with_noise(&weights, sizeof weights, 0.5f);
            MUST(rk_send_params(rig.sender, &weights, size, PATIENCE));
        }
        fill_with_noise(&in, sizeof in, 1);
        for (int at = 0; at < CLASSES; at++)
            in.scores[at] = 4 * in.scores[at] + 100; /* too large for expf() as they are */
        MUST(rk_send(rig.sender, 0, &in, sizeof in, PATIENCE));
        receive(rig.receiver, &out, sizeof out);
        check_outputs(&in, &before, &out);
        before = out.memory;
    }
    MUST_EQUAL(actor_stats(rig.actor).backend, runtime_stats(rig.runtime).backend);
    finish_rig(&rig);
}

static bool is_on_workers(void)
{
    return backend_under_test() != RK_BACKEND_CUDA && backend_under_test() != RK_BACKEND_OPENCL;
}

static void require_cuda(void)
{
    if (backend_under_test() != RK_BACKEND_CUDA)
        cr_skip_test("this is about the blocks and on-chip memory of CUDA");
}

Test(layers, match_their_definitions)
{
    check_steps("on_chip", (struct rig_opts){ 0 });
}

Test(layers, match_under_rk_check_and_so_with_the_least_instruction_set)
{
    if (!is_on_workers())
        cr_skip_test("this is about SIMD workers");
    setenv("RK_CHECK", "1", 1);
    check_steps("on_chip", (struct rig_opts){ 0 });
}

Test(layers, match_with_avx2)
{
#ifdef __x86_64__
    if (is_on_workers() && __builtin_cpu_supports("avx2")) {
        check_steps("on_chip", (struct rig_opts){ .runtime.isa = "avx2" });
        return;
    }
#endif
    cr_skip_test("this is about SIMD workers with AVX2");
}

Test(layers, match_when_blocks_share_the_weights_on_chip)
{
    require_cuda();
    for (int blocks = 2; blocks <= 5; blocks++)
        check_steps("on_chip", (struct rig_opts){ .actor.blocks = blocks });
}

Test(layers, match_when_the_weights_are_too_large_for_the_chip)
{
    require_cuda();
    check_steps("off_chip", (struct rig_opts){ .actor.blocks = 1 });
    check_steps("off_chip", (struct rig_opts){ .actor.blocks = 3 });
}

Test(layers, match_when_the_weights_nearly_fill_the_chip_of_a_small_gpu)
{
    static tight_network net;
    tight_values in, out;
    setenv("GPUSIM_ATTRIBUTE", "97:65536", 1); /* the shared memory of a block of sm_75 */
    require_cuda();
    fill_with_noise(&net, sizeof net, 0.5f);
    fill_with_noise(&in, sizeof in, 1);
    const struct rig_opts opts = { .actor = { .params = &net, .params_size = sizeof net } };
    struct rig rig = open_rig(&layer_actors, "tight", &opts);
    MUST(rk_send(rig.sender, 0, &in, sizeof in, PATIENCE));
    receive(rig.receiver, &out, sizeof out);
    check_conv("first", (struct shape){ 8, 128, 1, 1, 1 }, net.first.weight, net.first.bias, in.x,
               out.first);
    check_conv("second", (struct shape){ 8, 100, 1, 1, 1 }, net.second.weight, net.second.bias,
               in.x, out.second);
    finish_rig(&rig);
}
