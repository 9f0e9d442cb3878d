/* rk-filter: runs each channel of a sound file through the FIR actor. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"
#include "pump.h"
#include "sound_input.h"
#include "speakers.h"
#include "taps.h"
#include "wav_output.h"

extern const rk_module filter_actors;

static const char usage[] =
    "usage: rk-filter IN OUT.wav (--taps FILE | --lowpass HZ) [--name NAME] [--linger SECONDS]\n"
    "Filters each channel of a sound file, and writes float WAV. IN may be - for standard input.\n"
    "  --taps FILE       up to 1024 taps, in one column or one row\n"
    "  --lowpass HZ      a 127-tap Hamming-windowed sinc of unit gain\n"
    "  --name NAME       the runtime's name in `rkctl status`\n"
    "  --linger SECONDS  keep the runtime open for this long after OUT is complete\n";

typedef struct arguments {
    const char *in, *out, *taps, *name;
    double lowpass_hz, linger_seconds;
} arguments;

/* Replies come in the order sent, so the last channel's completes a block. */
typedef struct interleaver {
    size_t channels;
    float *block;
    wav_output output;
} interleaver;

static arguments parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        { "taps", required_argument, NULL, 't' }, { "lowpass", required_argument, NULL, 'l' },
        { "name", required_argument, NULL, 'n' }, { "linger", required_argument, NULL, 'w' },
        { "help", no_argument, NULL, 'h' },       { 0 }
    };
    arguments args = { 0 };
    int filters = 0;
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        filters += option == 't' || option == 'l';
        if (option == 't')
            args.taps = optarg;
        else if (option == 'l')
            args.lowpass_hz = number_option("--lowpass", optarg);
        else if (option == 'n')
            args.name = optarg;
        else
            args.linger_seconds = number_option("--linger", optarg);
    }
    if (argc - optind != 2)
        fail_usage("give one input file and one output file");
    if (filters != 1)
        fail_usage("give either --taps FILE or --lowpass HZ");
    args.in = argv[optind];
    args.out = argv[optind + 1];
    if (strcmp(args.out, "-") == 0)
        fail_usage("OUT must be a file, because a WAV header is written last");
    if (same_file(args.in, args.out) || (args.taps && same_file(args.taps, args.out)))
        fail_usage("%s is the same file as an input; choose another OUT", args.out);
    return args;
}

static void choose_lowpass(const arguments *args, int rate, fir_taps *taps)
{
    if (args->lowpass_hz <= 0 || args->lowpass_hz >= rate / 2.0)
        fail_usage("--lowpass must be above 0 and below %.10g Hz, the Nyquist frequency of %s",
                   rate / 2.0, args->in);
    design_lowpass(args->lowpass_hz / rate, taps);
}

static float *allocate_block(size_t channels)
{
    float *block = calloc(channels * FIR_FRAME, sizeof *block);
    if (!block)
        fail("out of memory for %zu channels", channels);
    return block;
}

static void write_reply(void *context, const void *result, const rk_envelope *envelope)
{
    interleaver *sink = context;
    const fir_frame *frame = result;
    const size_t channel = envelope->key, length = envelope->length / sizeof(float);
    for (size_t i = 0; i < length; i++)
        sink->block[i * sink->channels + channel] = frame->x[i];
    if (channel == sink->channels - 1)
        wav_output_write(&sink->output, sink->block, (sf_count_t)length);
}

/* The key is the channel's place in the output. */
static void send_file(pump *stream, sound_input *input, const speakers *layout)
{
    const size_t channels = (size_t)input->info.channels;
    float *block = allocate_block(channels);
    for (sf_count_t length; (length = sound_input_read(input, block, FIR_FRAME)) > 0;) {
        for (size_t channel = 0; channel < channels; channel++) {
            fir_frame frame;
            for (sf_count_t i = 0; i < length; i++)
                frame.x[i] = block[i * channels + layout->source[channel]];
            pump_send(stream, channel, &frame, length * sizeof(float));
        }
    }
    free(block);
}

static void linger(double seconds)
{
    const int64_t start = rk_now_ns();
    while (!stop_requested() && (double)(rk_now_ns() - start) < seconds * 1e9)
        if (poll(NULL, 0, 50) < 0 && errno != EINTR)
            fail("cannot wait: %s", strerror(errno));
}

int main(int argc, char **argv)
{
    program_begin(usage);
    const arguments args = parse_arguments(argc, argv);

    /* A pipe may take hours to end, so whatever else can fail comes before it is read. */
    fir_taps taps = { 0 };
    if (args.taps)
        read_taps(args.taps, &taps);
    interleaver sink;
    wav_output_open(&sink.output, args.out);
    rk_runtime *runtime = program_open(&filter_actors, args.name);

    sound_input input;
    speakers layout;
    sound_input_open(&input, args.in);
    find_speakers(input.file, &input.info, &layout);
    if (!args.taps)
        choose_lowpass(&args, input.info.samplerate, &taps);
    sink.channels = input.info.channels;
    sink.block = allocate_block(sink.channels);
    wav_output_begin(&sink.output, &input.info, &layout);

    const rk_actor_opts opts = {
        .size = sizeof opts, .params = &taps, .params_size = sizeof taps, .keys = sink.channels
    };
    rk_actor *fir;
    must(rk_spawn(runtime, "fir", &opts, &fir));
    /* A short ring keeps the actor busy, and leaves little to wait for after Ctrl-C. */
    pump stream = {
        .result_size = sizeof(fir_frame), .consume = write_reply, .context = &sink, .capacity = 31
    };
    pump_open(&stream, fir, fir);
    must(rk_start(runtime));

    send_file(&stream, &input, &layout);
    sound_input_close(&input);
    pump_finish(&stream);
    wav_output_commit(&sink.output);
    free(sink.block);

    linger(args.linger_seconds);
    return program_end();
}
