/* One chunk after another through rk-vad's actor. Each repeat of the stream has a key of its own.
 */
#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/fail.h"
#include "harness/speech.h"
#include "harness/trips.h"
#include "peers/peers.h"

#define ONNX_NEEDS "a build with ONNX Runtime's C library, and " SILERO_NEEDS

extern const rk_module vad_actors;

struct stream {
    struct ends ends;
    uint64_t sent;
};

static void trip(void *context, uint64_t number)
{
    struct stream *stream = context;
    vad_result result;
    number = stream->sent++;
    check_rk(rk_send(stream->ends.sender, number / SPEECH_CHUNKS, speech_chunk(number),
                     sizeof(vad_chunk), RK_FOREVER));
    check_rk(rk_recv(stream->ends.receiver, &result, sizeof result, NULL, RK_FOREVER));
    check_probability(result.probability, number);
}

static void play(int backend, double *figures)
{
    struct rig rig = backend == RK_BACKEND_CUDA ? open_gpu_rig(&vad_actors, RK_RESIDENT, 0)
                                                : open_spinning_rig(&vad_actors);
    const rk_actor_opts opts = RK_INIT(rk_actor_opts, .params = speech_weights(),
                                       .params_size = sizeof(vad_weights), .keys = 1 << 12);
    struct stream stream = { add_actor(&rig, "vad", &opts) };
    start_rig(&rig);
    time_trips(trip, &stream, 0, figures);
    close_rig(&rig);
}

void vad_case(void)
{
    const bool has_model = make_speech(true);
    round_fn *onnx = has_model ? find_peer_in("rk-bench-onnx.so", "onnx_vad") : NULL;
    hold_contest(&(struct contest){
        .name = "vad",
        .title = "a chunk through Silero's model on one core; rk's is a round trip from another",
        .round_ms = 50,
        .measures = TRIP_MEASURES,
        .contenders = {
            { "rk", has_model ? play : NULL, RK_BACKEND_SIMD, SILERO_NEEDS },
            { "ONNX Runtime, silero_vad.onnx", onnx, WHOLE_MODEL, ONNX_NEEDS },
            { "ONNX Runtime, the model for 16 kHz", onnx, ONE_RATE_MODEL, ONNX_NEEDS },
        },
        .targets = { { 0, P50, PEERS(1, 2), .most = 0.5 } },
    });
}

/* The GPU kit carries no outside data, and the values of the weights do not change the time. */
void gpu_vad_case(void)
{
    open_device();
    make_speech(false);
    hold_contest(&(struct contest){
        .name = "gpu-vad",
        .title = "a round trip of one chunk through rk-vad's actor, with seeded weights",
        .round_ms = 50,
        .seconds = 3,
        .measures = TRIP_MEASURES,
        .contenders = { { "rk, on the GPU", play, RK_BACKEND_CUDA },
                        { "rk, on a SIMD worker", play, RK_BACKEND_SIMD } },
    });
    close_device();
}
