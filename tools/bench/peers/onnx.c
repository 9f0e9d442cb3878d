/* Silero's model in ONNX Runtime, through its C interface, with one thread and every tensor made
 * once.
 */
#include <onnxruntime_c_api.h>
#include <string.h>

#include "harness/speech.h"
#include "peers/harness.h"

enum { CONTEXT = 64 };
enum { SOUND, STATE, RATE, PROBABILITY, NEXT_STATE, TENSORS, INPUTS = PROBABILITY };

static const OrtApi *api;

struct model {
    OrtSession *session;
    OrtValue *tensors[TENSORS];
    float sound[CONTEXT + VAD_CHUNK], state[2][VAD_UNITS], next_state[2][VAD_UNITS], probability;
    int64_t rate;
    uint64_t sent;
};

static void check(OrtStatus *status)
{
    if (status)
        fail("ONNX Runtime: %s", api->GetErrorMessage(status));
}

static void wrap_tensors(struct model *model)
{
    const struct {
        void *data;
        size_t bytes, rank;
        int64_t shape[3];
    } places[TENSORS] = {
        [SOUND] = { model->sound, sizeof model->sound, 2, { 1, CONTEXT + VAD_CHUNK } },
        [STATE] = { model->state, sizeof model->state, 3, { 2, 1, VAD_UNITS } },
        [RATE] = { &model->rate, sizeof model->rate, 0 },
        [PROBABILITY] = { &model->probability, sizeof model->probability, 2, { 1, 1 } },
        [NEXT_STATE] = { model->next_state, sizeof model->next_state, 3, { 2, 1, VAD_UNITS } },
    };
    OrtMemoryInfo *memory;
    check(api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
    for (int at = 0; at < TENSORS; at++)
        check(api->CreateTensorWithDataAsOrtValue(
            memory, places[at].data, places[at].bytes, places[at].shape, places[at].rank,
            at == RATE ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
            &model->tensors[at]));
    api->ReleaseMemoryInfo(memory);
}

static void open_model(struct model *model, const char *path)
{
    static OrtEnv *environment;
    OrtSessionOptions *options;
    api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    if (!api || !path)
        fail("ONNX Runtime's library does not fit its header, or the model's file is missing");
    if (!environment) {
        check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "rk-bench", &environment));
        check(api->DisableTelemetryEvents(environment));
    }
    check(api->CreateSessionOptions(&options));
    check(api->SetIntraOpNumThreads(options, 1));
    check(api->SetInterOpNumThreads(options, 1));
    check(api->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    check(api->CreateSession(environment, path, options, &model->session));
    api->ReleaseSessionOptions(options);
    model->rate = VAD_RATE;
    wrap_tensors(model);
}

static void trip(void *context, uint64_t number)
{
    static const char *const names[TENSORS] = { "input", "state", "sr", "output", "stateN" };
    struct model *model = context;
    number = model->sent++;
    if (number % SPEECH_CHUNKS == 0) {
        memset(model->sound, 0, sizeof model->sound);
        memset(model->next_state, 0, sizeof model->next_state);
    }
    memcpy(model->state, model->next_state, sizeof model->state);
    memcpy(model->sound, model->sound + VAD_CHUNK, CONTEXT * sizeof(float));
    memcpy(model->sound + CONTEXT, speech_chunk(number), sizeof(vad_chunk));
    check(api->Run(model->session, NULL, names, (const OrtValue *const *)model->tensors, INPUTS,
                   names + INPUTS, TENSORS - INPUTS, model->tensors + INPUTS));
    check_probability(model->probability, number);
}

/* A session takes long to make and has no thread of its own, so it is kept between rounds. */
void onnx_vad(int variant, double *figures)
{
    static struct model models[2];
    struct model *model = &models[variant];
    if (!model->session)
        open_model(model, silero_file(variant == WHOLE_MODEL ? "silero_vad.onnx"
                                                             : "silero_vad_16k_op15.onnx"));
    pin_to_seat(WORKER_SEAT); /* the core on which rk does this work */
    time_trips(trip, model, 0, figures);
}
