#include "harness/signal.h"

#include <math.h>
#include <stdalign.h>
#include <stdlib.h>

#include <rk/rk.h>

#include "harness/cpus.h"
#include "harness/fail.h"

enum { PERIOD = 7, FRAMES = 1 + PERIOD };

/* Well above float's rounding of these sums, and far below one tap's share of them. */
#define TOLERANCE 1e-5f

/* The input repeats after PERIOD frames. So does the output, but for its first frame, which starts
 * from silence. The input has a frame of that before it. */
static fir_taps taps;
static alignas(128) float samples[(1 + FRAMES) * FIR_FRAME], expected[FRAMES * FIR_FRAME];
static float *const input = samples + FIR_FRAME;

static float noise(void)
{
    return (float)(2 * drand48() - 1);
}

void make_signal(int tap_count)
{
    srand48(1);
    taps.count = tap_count;
    for (int at = 0; at < tap_count; at++)
        taps.h[at] = noise() / 16;
    for (int at = 0; at < FRAMES * FIR_FRAME; at++) {
        double sum = 0;
        input[at] = at < PERIOD * FIR_FRAME ? noise() : input[at - PERIOD * FIR_FRAME];
        for (int tap = 0; tap < tap_count; tap++)
            sum += (double)taps.h[tap] * input[at - tap];
        expected[at] = (float)sum;
    }
}

const fir_taps *signal_taps(void)
{
    return &taps;
}

static size_t start_of_frame(uint64_t number)
{
    return (number ? 1 + (number - 1) % PERIOD : 0) * FIR_FRAME;
}

const fir_frame *input_frame(uint64_t number)
{
    return (const fir_frame *)(input + start_of_frame(number));
}

WIDE_VECTORS void check_frame(const fir_frame *got, uint64_t number)
{
    const float *wanted = expected + start_of_frame(number);
    int right = 0;
    for (int at = 0; at < FIR_FRAME; at++)
        right += fabsf(got->x[at] - wanted[at]) <= TOLERANCE;
    if (right != FIR_FRAME)
        fail_reply(number);
}

double time_filter(filter_fn *filter, void *context, int64_t length_ns)
{
    /* Few enough to stay in the first cache, and enough to hide the clock. */
    enum { BATCH = 4, WARM_UP = 4 * BATCH };
    fir_frame *out = allocate(BATCH * sizeof *out);
    uint64_t number = 0;
    int64_t spent = 0;
    pin_to_seat(WORKER_SEAT); /* the core on which rk does this work */
    while (spent < length_ns) {
        int64_t began = rk_now_ns();
        for (int at = 0; at < BATCH; at++)
            filter(context, input + start_of_frame(number + at), out[at].x);
        spent += number < WARM_UP ? 0 : rk_now_ns() - began;
        for (int at = 0; at < BATCH; at++)
            check_frame(&out[at], number++);
    }
    free(out);
    return (double)(number - WARM_UP) * FIR_FRAME * 1e3 / (double)spent;
}
