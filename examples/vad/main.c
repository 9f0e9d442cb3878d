/* rk-vad: finds speech in many recordings at once, with Silero's voice-activity model. */
#include <inttypes.h>
#include <math.h>
#include <rk/safetensors.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "model.h"
#include "program.h"
#include "pump.h"
#include "sound_input.h"
#include "text.h"

extern const rk_module vad_actors;

static const char usage[] =
    "usage: rk-vad [--name NAME] WEIGHTS.safetensors AUDIO...\n"
    "Prints file,chunk,probability as CSV: how likely each whole 512 samples are to be speech.\n"
    "AUDIO is mono at 16 kHz, and may be - for standard input. WEIGHTS is the file\n"
    "silero_vad_16k.safetensors, from the Python package silero-vad.\n"
    "  --name NAME  the runtime's name, for rkctl\n";

/* A GPU runs a shard on each of this many blocks or work-groups. */
enum { MOST_GPU_SHARDS = 32 };

/* A recording's index is its key. */
typedef struct recording {
    char *field; /* its path, as each row has it */
    sound_input input;
    float samples[2 * VAD_CHUNK]; /* of which `held` are read, and not yet sent */
    size_t held;
    bool is_read;
    uint64_t sent, received, printed; /* chunks */
    float *probabilities;             /* which wait here until the files before it are printed */
    uint64_t room;
} recording;

typedef struct recordings {
    recording *all;
    size_t count, printing;
} recordings;

static void open_recording(recording *self, const char *path)
{
    self->field = calloc(1, FIELD_ROOM(strlen(path)) + 1); /* and a terminating zero */
    if (!self->field)
        fail("there is no memory for the name of a file");
    format_field(self->field, path, strlen(path));
    sound_input_open(&self->input, path);
    const SF_INFO *info = &self->input.info;
    if (info->samplerate != VAD_RATE || info->channels != 1)
        fail("%s has %d channel%s at %d Hz, and the model needs 1 at %d Hz; convert it first: "
             "sox IN -r %d -c 1 OUT.wav",
             self->input.view.path, info->channels, info->channels == 1 ? "" : "s",
             info->samplerate, VAD_RATE, VAD_RATE);
}

/* All are open together, so that a bad one is refused before anything is printed. */
static void open_recordings(recordings *self, char **paths, size_t count)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files); /* if not, opening one too many says so */
    }
    *self = (recordings){ calloc(count, sizeof(recording)), count };
    if (!self->all)
        fail("there is no memory for %zu files", count);
    for (size_t at = 0; at < count; at++)
        open_recording(&self->all[at], paths[at]);
}

static void print_rows(recording *self)
{
    for (; self->printed < self->received; self->printed++)
        printf("%s,%" PRIu64 ",%.6f\n", self->field, self->printed,
               self->probabilities[self->printed]);
}

/* Rows come file by file, so that the output is the same however the shards take turns. */
static void print_what_is_due(recordings *self)
{
    for (; self->printing < self->count; self->printing++) {
        recording *current = &self->all[self->printing];
        print_rows(current);
        if (!current->is_read || current->printed < current->sent)
            break;
        free(current->field);
        free(current->probabilities);
    }
}

static void take_result(void *context, const void *result, const rk_envelope *envelope)
{
    recordings *self = context;
    recording *source = &self->all[envelope->key];
    const float probability = ((const vad_result *)result)->probability;
    if (isnan(probability))
        fail("%s: chunk %" PRIu64
             " gives no probability; its samples or the weights are not finite "
             "numbers, or are far too large",
             source->input.view.path, source->received);
    if (source->received == source->room) {
        source->room = 2 * source->room + 1024;
        source->probabilities = reallocarray(source->probabilities, source->room, sizeof(float));
        if (!source->probabilities)
            fail("there is no memory for the results of %s", source->input.view.path);
    }
    source->probabilities[source->received++] = probability;
    print_what_is_due(self);
}

/* False once there is no whole chunk left. A read asks for a chunk, however little is lacking, as
 * sound_input_read() cannot give a single frame. */
static bool read_chunk(recording *self, vad_chunk *chunk)
{
    while (self->held < VAD_CHUNK) {
        const sf_count_t got =
            sound_input_read(&self->input, self->samples + self->held, VAD_CHUNK);
        if (!got) {
            sound_input_close(&self->input);
            return false;
        }
        self->held += (size_t)got;
    }
    memcpy(chunk->samples, self->samples, sizeof chunk->samples);
    self->held -= VAD_CHUNK;
    memcpy(self->samples, self->samples + VAD_CHUNK, self->held * sizeof(float));
    return true;
}

static void send_in_turn(pump *feed, recordings *self)
{
    for (size_t left = self->count; left;)
        for (size_t key = self->printing; key < self->count; key++) {
            recording *source = &self->all[key];
            vad_chunk chunk;
            if (source->is_read)
                continue;
            if (read_chunk(source, &chunk)) {
                source->sent++;
                pump_send(feed, key, &chunk, sizeof chunk);
            } else {
                source->is_read = true;
                left--;
            }
        }
}

static uint32_t choose_shards(rk_runtime *runtime, size_t files)
{
    rk_runtime_stats machine = RK_INIT(rk_runtime_stats);
    must(rk_get_runtime_stats(runtime, &machine));
    const uint32_t most = machine.backend != RK_BACKEND_SIMD
                              ? MOST_GPU_SHARDS
                              : RK_MIN(RK_MAX(rk_usable_cpus(), 2) - 1, RK_MAX_SHARDS);
    return (uint32_t)RK_MIN(files, most);
}

int main(int argc, char **argv)
{
    static const struct option options[] = { { "name", required_argument, NULL, 'n' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    program_begin(usage);
    const char *name = NULL;
    while (next_option(argc, argv, options) != -1)
        name = optarg;
    if (argc - optind < 2)
        fail_usage("name the weights, and at least one sound file");

    static vad_weights weights;
    must(rk_read_network(argv[optind], vad_weights, &weights));
    static recordings files; /* so that a failure's exit leaves no leak to report */
    open_recordings(&files, argv + optind + 1, (size_t)(argc - optind - 1));

    rk_runtime *runtime = program_open(&vad_actors, name);
    const rk_actor_opts opts =
        RK_INIT(rk_actor_opts, .params = &weights, .params_size = sizeof weights,
                .shards = choose_shards(runtime, files.count), .spread = RK_SPREAD_MODULO);
    rk_actor *vad;
    must(rk_spawn(runtime, "vad", &opts, &vad));
    pump feed = { .result_size = sizeof(vad_result), .consume = take_result, .context = &files };
    pump_open(&feed, vad, vad);
    must(rk_start(runtime));

    puts("file,chunk,probability");
    send_in_turn(&feed, &files);
    pump_finish(&feed);
    print_what_is_due(&files);
    flush_output();
    if (files.printing < files.count)
        fail("some chunks of %s got no result", files.all[files.printing].input.view.path);
    free(files.all);
    return program_end();
}
