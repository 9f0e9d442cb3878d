/* A causal FIR filter as a team actor. Each key is a channel with a history of its own. */
#ifndef EXAMPLES_FIR_H
#define EXAMPLES_FIR_H

#include <rk/actor.h>

#include "fir_types.h"

/* The newest sample is the last. Only as many are kept as the taps reach back. */
typedef struct fir_history {
    float x[FIR_MAX_TAPS];
} fir_history;

/* The history and then the frame, so that the inner loop has no edge to look out for. */
typedef struct fir_line {
    float x[FIR_MAX_TAPS + FIR_FRAME];
} fir_line;

RK_TEAM_ACTOR(fir, fir_taps, fir_history, fir_frame, fir_frame)
{
    const int taps = params->count;
    if (taps < 1 || taps > FIR_MAX_TAPS)
        return -EINVAL;

    const int length = (int)(rk_length() / sizeof(float));
    const int past = taps - 1;
    float *history = state->x + FIR_MAX_TAPS - past;
    float *line = rk_scratch(fir_line)->x + FIR_MAX_TAPS - past;
    float *frame = line + past;

    RK_FOR(i, past)
        line[i] = history[i];
    RK_FOR(i, length)
        frame[i] = in->x[i];
    /* The last strip runs whole, and should not compute on garbage. */
    RK_FOR(i, FIR_FRAME - length)
        frame[length + i] = 0;

    /* With the taps as the outer loop, a strip's sums stay in vector registers. */
    RK_FOR_STRIP(first, length) {
        float sum[RK_STRIP];
        RK_EACH(j)
            sum[j] = 0;
        for (int t = 0; t < taps; t++) {
            const float tap = params->h[t];
            const float *delayed = frame + first - t;
            RK_EACH(j)
                sum[j] += tap * delayed[j];
        }
        RK_EACH(j)
            out->x[first + j] = sum[j];
    }

    RK_FOR(i, past)
        history[i] = line[length + i];
    rk_set_length(0, length * sizeof(float));
    return 1;
}

RK_TRAITS(fir, .scratch = sizeof(fir_line), .writes_whole_outputs = true,
          .reads_only_length = true);

#endif
