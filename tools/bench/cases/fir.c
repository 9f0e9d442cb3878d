#include <math.h>
#include <stdlib.h>

#include "cases/cases.h"
#include "filter/fir_types.h"
#include "harness/contest.h"
#include "harness/fail.h"
#include "harness/rig.h"

extern const rk_module vector_fir, scalar_fir;

enum { VECTOR, SCALAR };
enum { TAPS = 127, PERIOD = 7, IN_FLIGHT = 16 };

/* Well above float's rounding of these sums, and far below one tap's share of them. */
#define TOLERANCE 1e-5f

/* The input repeats after PERIOD frames. So does the output, but for its first frame, which starts
 * from zero state. */
static fir_taps taps = { .count = TAPS };
static fir_frame input[PERIOD], expected[1 + PERIOD];

static float noise(void)
{
    return (float)(2 * drand48() - 1);
}

static void make_signals(void)
{
    srand48(1);
    for (int at = 0; at < TAPS; at++)
        taps.h[at] = noise() / 16;
    for (int at = 0; at < PERIOD * FIR_FRAME; at++)
        input[at / FIR_FRAME].x[at % FIR_FRAME] = noise();
    for (int at = 0; at < (1 + PERIOD) * FIR_FRAME; at++) {
        double sum = 0;
        for (int tap = 0; tap < TAPS && tap <= at; tap++)
            sum += (double)taps.h[tap] *
                   input[(at - tap) / FIR_FRAME % PERIOD].x[(at - tap) % FIR_FRAME];
        expected[at / FIR_FRAME].x[at % FIR_FRAME] = (float)sum;
    }
}

static void send_frames(void *context, uint64_t first, size_t count)
{
    const struct ends *ends = context;
    for (uint64_t number = first; number < first + count; number++)
        check_rk(rk_send(ends->sender, 0, &input[number % PERIOD], sizeof *input, RK_FOREVER));
}

static bool is_frame(const fir_frame *got, uint64_t number)
{
    const fir_frame *wanted = &expected[number ? 1 + (number - 1) % PERIOD : 0];
    int right = 0;
    for (int at = 0; at < FIR_FRAME; at++)
        right += fabsf(got->x[at] - wanted->x[at]) <= TOLERANCE;
    return right == FIR_FRAME;
}

static void receive_frames(void *context, uint64_t first, size_t count)
{
    const struct ends *ends = context;
    for (uint64_t number = first; number < first + count; number++) {
        rk_burst burst;
        check_rk(rk_peek(ends->receiver, 1, &burst, RK_FOREVER));
        if (burst.envelopes->length != sizeof(fir_frame) || !is_frame(burst.messages, number))
            fail_reply(number);
        check_rk(rk_release(ends->receiver, 1));
    }
}

static void play(int variant, double *figures)
{
    rk_actor_opts opts = { sizeof opts, .params = &taps, .params_size = sizeof taps, .keys = 1 };
    struct rig rig = open_rig(variant == VECTOR ? &vector_fir : &scalar_fir, 1);
    rig.capacity = 2 * IN_FLIGHT - 1;
    struct ends ends = add_actor(&rig, "fir", &opts);
    struct flow flow = { send_frames, receive_frames, &ends, 1, IN_FLIGHT };
    start_rig(&rig);
    figures[0] = time_flow(&flow) * FIR_FRAME / 1e6;
    close_rig(&rig);
}

void fir_case(void)
{
    make_signals();
    hold_contest(&(struct contest){
        .name = "fir",
        .title = "rk-filter's actor with 127 taps, on one worker",
        .round_ms = 150,
        .measures = { { "samples", "M/s", .more_is_better = true } },
        .contenders = {
            [VECTOR] = { "rk", play, VECTOR },
            [SCALAR] = { "rk, scalar build", play, SCALAR },
        },
        .targets = { { VECTOR, 0, PEER(SCALAR), .least = 4 } },
    });
}
