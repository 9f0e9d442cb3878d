/* A step of rk-infer's actor. The same steps on a SIMD worker check its scores afterwards. */
#include <math.h>
#include <stdlib.h>

#include "gpu/contenders.h"
#include "harness/fail.h"
#include "harness/trips.h"
#include "infer/random_weights.h"

extern const rk_module infer_actors;

/* time_trips() ends a round after half as many steps, and its warm-up is short. */
enum { INPUT_COUNT = 61, MOST_STEPS = 1 << 20 };

/* The two back ends add in different orders, and approximate expf() and tanhf() differently. */
#define TOLERANCE 1e-4f

static lstm_weights weights;
static time_step inputs[INPUT_COUNT];

struct sequence {
    struct ends ends;
    float *scores;
    uint64_t steps;
};

static void draw_weights_and_inputs(void)
{
    uint64_t random = 1;
    draw_weights(&random, &weights);
    for (int at = 0; at < INPUT_COUNT; at++)
        fill_random(&random, inputs[at].x, INPUTS, 1);
}

static struct ends start_lstm(const struct rig *rig)
{
    rk_actor_opts opts = { sizeof opts, .params = &weights, .params_size = sizeof weights,
                           .keys = 1 };
    struct ends ends = add_actor(rig, "lstm", &opts);
    start_rig(rig);
    return ends;
}

static float score_of(const struct ends *ends, uint64_t step)
{
    step_score score;
    check_rk(rk_send(ends->sender, 0, &inputs[step % INPUT_COUNT], sizeof *inputs, RK_FOREVER));
    check_rk(rk_recv(ends->receiver, &score, sizeof score, NULL, RK_FOREVER));
    return score.value[0];
}

static void trip(void *context, uint64_t number)
{
    struct sequence *sequence = context;
    if (number > MOST_STEPS)
        fail("a round has room for only %d scores", MOST_STEPS);
    sequence->scores[sequence->steps] = score_of(&sequence->ends, sequence->steps);
    sequence->steps++;
}

static void check_scores(const struct sequence *sequence)
{
    struct rig rig = open_rig(&infer_actors, 1);
    struct ends ends = start_lstm(&rig);
    for (uint64_t step = 0; step < sequence->steps; step++)
        if (!(fabsf(sequence->scores[step] - score_of(&ends, step)) <= TOLERANCE))
            fail_reply(step);
    close_rig(&rig);
}

void lstm_round_trip(int variant, double *figures)
{
    (void)variant;
    draw_weights_and_inputs();
    struct rig rig = open_gpu_rig(&infer_actors, RK_RESIDENT, 0);
    struct sequence sequence = { start_lstm(&rig), allocate(MOST_STEPS * sizeof(float)) };
    time_trips(trip, &sequence, 0, figures);
    close_rig(&rig);
    check_scores(&sequence);
    free(sequence.scores);
}
