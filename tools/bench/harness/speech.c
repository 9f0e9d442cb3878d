#include "harness/speech.h"

#include <limits.h>
#include <math.h>
#include <rk/rk.h>
#include <rk/safetensors.h>
#include <stdlib.h>

#include "harness/build_folder.h"
#include "harness/fail.h"
#include "harness/rig.h"

extern const rk_module vad_actors;

#define TOLERANCE 1e-4f

static vad_weights weights;
static vad_chunk chunks[SPEECH_CHUNKS];
static float expected[SPEECH_CHUNKS];

const char *silero_file(const char *name)
{
    static char path[PATH_MAX];
    return find_in_build(path, "models/silero_vad/data", name) ? path : NULL;
}

/* Harmonics of a gliding pitch, in syllables, which the model takes partly for speech. */
static float voice(int at)
{
    const double time = (double)at / VAD_RATE, phase = 2 * M_PI * 120 * time + 9 * sin(5 * time);
    double sum = 0;
    for (int harmonic = 1; harmonic <= 24; harmonic++)
        sum += sin(harmonic * phase) / (2 + abs(harmonic - 5));
    return (float)(0.2 * sum * fmax(sin(2 * M_PI * 1.5 * time), 0) + 0.002 * drand48());
}

/* The scale keeps each layer's values near 1, as training does. */
static void draw_weights(void)
{
    const rk_tensor_list list = vad_weights_tensors();
    for (const rk_tensor *tensor = list.tensors; tensor < list.tensors + list.count; tensor++) {
        size_t inputs = 1;
        for (size_t axis = 1; axis < tensor->rank; axis++)
            inputs *= tensor->shape[axis];
        float *values = (float *)((char *)&weights + tensor->offset);
        const double scale = tensor->rank == 1 ? 0.1 : sqrt(6.0 / (double)inputs);
        for (size_t at = 0; at < inputs * tensor->shape[0]; at++)
            values[at] = (float)(scale * (2 * drand48() - 1));
    }
}

/* A SIMD worker says what is expected. ONNX Runtime and the GPU then have to agree with it. */
static void work_out_expected(void)
{
    struct rig rig = open_rig(&vad_actors, 1);
    struct ends ends = add_actor(
        &rig, "vad", RK_OPTS(rk_actor_opts, .params = &weights, .params_size = sizeof weights));
    start_rig(&rig);
    for (int at = 0; at < SPEECH_CHUNKS; at++) {
        check_rk(rk_send(ends.sender, 0, &chunks[at], sizeof *chunks, RK_FOREVER));
        check_rk(rk_recv(ends.receiver, &expected[at], sizeof *expected, NULL, RK_FOREVER));
    }
    close_rig(&rig);
}

bool make_speech(bool is_trained)
{
    const char *trained = silero_file("silero_vad_16k.safetensors");
    srand48(1);
    if (!is_trained)
        draw_weights();
    else if (trained)
        check_rk(rk_read_network(trained, vad_weights, &weights));
    else
        return false;
    for (int at = 0; at < SPEECH_CHUNKS * VAD_CHUNK; at++)
        chunks[at / VAD_CHUNK].samples[at % VAD_CHUNK] = voice(at);
    work_out_expected();
    return true;
}

const vad_weights *speech_weights(void)
{
    return &weights;
}

const vad_chunk *speech_chunk(uint64_t number)
{
    return &chunks[number % SPEECH_CHUNKS];
}

void check_probability(float probability, uint64_t number)
{
    if (!(fabsf(probability - expected[number % SPEECH_CHUNKS]) <= TOLERANCE))
        fail_reply(number);
}
