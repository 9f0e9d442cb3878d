/* rk-adsb: finds aircraft's ADS-B frames in a radio's samples, with a chain of four actors. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "messages.h"
#include "program.h"

extern const rk_module adsb_actors;

static const char usage[] =
    "usage: rk-adsb FILE [--format u8] [--aircraft]\n"
    "       rk-adsb --listen [HOST:]PORT [--keep-listening] [--format u8] [--aircraft]\n"
    "Prints each valid DF17 frame in raw IQ samples at 2 Msample/s as *HEX;\n"
    "FILE may be - for standard input.\n"
    "  --format F        the type of each I and Q: u8, s8, s16 or f32\n"
    "  --aircraft        print address, callsign and altitude in feet instead, as they change\n"
    "  --listen PORT     take the samples from a TCP peer, on 127.0.0.1 unless HOST is given\n"
    "  --keep-listening  take peer after peer, each until it has gone or is silent for a second\n";

#define SECOND_NS INT64_C(1000000000)
#define FORMAT_HINT \
    "the input must be raw %s I and Q at exactly 2 Msample/s; --format takes u8, s8, s16 or f32"

enum { MAX_AIRCRAFT = 16384, BURST = 256 };

static const struct {
    const char *name;
    int32_t sample_bytes;
} formats[] = {
    [FORMAT_U8] = { "u8", 2 },
    [FORMAT_S8] = { "s8", 2 },
    [FORMAT_S16] = { "s16", 4 },
    [FORMAT_F32] = { "f32", 8 },
};

typedef void print_fn(const sighting *seen, uint64_t address);

typedef struct arguments {
    const char *file, *listen;
    bool keep_listening;
    radio_setup setup;
    print_fn *print;
} arguments;

static void print_frame(const sighting *seen, uint64_t address)
{
    (void)address;
    putchar('*');
    for (int i = 0; i < FRAME_BYTES; i++)
        printf("%02x", seen->frame.bytes[i]);
    puts(";");
}

static void print_aircraft(const sighting *seen, uint64_t address)
{
    if (!seen->is_news)
        return;
    printf("%06" PRIX64 " %-8.8s ", address, seen->known.callsign[0] ? seen->known.callsign : "-");
    if (seen->known.has_altitude)
        printf("%" PRId32 "\n", seen->known.altitude_ft);
    else
        puts("-");
}

/* Returns the first actor. */
static rk_actor *build_pipeline(rk_runtime *runtime, const radio_setup *setup,
                                rk_receiver **sightings)
{
    /* A receiver that runs for months must make room for new aircraft. */
    const rk_actor_opts per_aircraft = { .size = sizeof per_aircraft,
                                         .keys = MAX_AIRCRAFT,
                                         .when_full = RK_TABLE_EVICT };
    const rk_actor_opts one_radio = { .size = sizeof one_radio, .keys = 1 };
    const rk_actor_opts checked = { .size = sizeof checked,
                                    .params = setup,
                                    .params_size = sizeof *setup,
                                    .keys = 1,
                                    .on_error = RK_ERROR_STOP };
    rk_actor *magnitude, *demodulate, *check_crc, *track;
    must(rk_spawn(runtime, "magnitude", &checked, &magnitude));
    must(rk_spawn(runtime, "demodulate", &one_radio, &demodulate));
    must(rk_spawn(runtime, "check_crc", NULL, &check_crc));
    must(rk_spawn(runtime, "track", &per_aircraft, &track));

    must(rk_connect(magnitude, demodulate, NULL));
    must(rk_connect(demodulate, check_crc, NULL));
    must(rk_connect(check_crc, track, NULL));
    must(rk_receiver_open(track, NULL, sightings));
    return magnitude;
}

static radio_setup format_option(const char *name)
{
    for (int format = FORMAT_U8; format <= FORMAT_F32; format++)
        if (strcmp(name, formats[format].name) == 0)
            return (radio_setup){ .format = format, .sample_bytes = formats[format].sample_bytes };
    fail_usage("--format takes u8, s8, s16 or f32, not '%s'", name);
}

static arguments parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        { "aircraft", no_argument, NULL, 'a' },     { "format", required_argument, NULL, 'f' },
        { "listen", required_argument, NULL, 'l' }, { "keep-listening", no_argument, NULL, 'k' },
        { "help", no_argument, NULL, 'h' },         { 0 }
    };
    arguments args = { .setup = format_option("u8"), .print = print_frame };
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == 'a')
            args.print = print_aircraft;
        else if (option == 'f')
            args.setup = format_option(optarg);
        else if (option == 'l')
            args.listen = optarg;
        else
            args.keep_listening = true;
    }
    if (argc - optind != !args.listen)
        fail_usage("give one file of samples, - for standard input, or --listen PORT");
    if (args.keep_listening && !args.listen)
        fail_usage("--keep-listening needs --listen PORT");
    const char *colon = args.listen ? strrchr(args.listen, ':') : NULL;
    if (args.listen && count_option("--listen", colon ? colon + 1 : args.listen) > UINT16_MAX)
        fail_usage("--listen takes a port from 0 to 65535, not '%s'", args.listen);
    args.file = argv[optind];
    return args;
}

/* A message holds whatever samples have arrived, so that no frame waits for a chunk to fill. */
static rk_source *open_radio(const arguments *args, rk_actor *first)
{
    const rk_sender_opts short_ring = { .size = sizeof short_ring, .capacity = 31 };
    const rk_source_opts opts = { .size = sizeof opts,
                                  .framing = RK_FRAME_SAMPLES,
                                  .record_size = args->setup.sample_bytes,
                                  .flags = args->keep_listening ? RK_SOURCE_KEEP_LISTENING : 0,
                                  .sender = &short_ring };
    rk_source *radio;
    if (!args->listen) {
        must(rk_source_open(first, args->file, &opts, &radio));
        return radio;
    }
    char *address;
    if (asprintf(&address, "tcp-listen://%s%s", strchr(args->listen, ':') ? "" : ":",
                 args->listen) < 0)
        fail("out of memory");
    const int status = rk_source_open(first, address, &opts, &radio);
    free(address);
    must(status);
    rk_stream_stats stats = { .size = sizeof stats };
    must(rk_get_source_stats(radio, &stats));
    note("listening on port %" PRIu32, stats.port);
    return radio;
}

/* The error code of `magnitude`, if it has one, says more than the call that has just failed. */
static _Noreturn void fail_pipeline(rk_actor *magnitude, const char *format)
{
    char cause[512];
    snprintf(cause, sizeof cause, "%s", rk_last_error());
    /* This brings the statistics up to date, and then fails as the actor did. */
    (void)rk_drain(magnitude, SECOND_NS);
    rk_actor_stats stats = { .size = sizeof stats };
    const int error = rk_get_actor_stats(magnitude, &stats) ? 0 : -(int)stats.block.last_error;
    if (error == IS_WAV)
        fail("the input is a WAV file, not raw samples; convert it: "
             "sox IN.wav -t s16 -r 2000000 - | rk-adsb - --format s16");
    if (error == IS_OTHER_FORMAT)
        fail("the format is wrong, or the gain is far too high: " FORMAT_HINT, format);
    fail("%s", cause);
}

/* Returns whether there was a frame. */
static bool print_sightings(rk_receiver *sightings, rk_actor *magnitude, const arguments *args)
{
    const char *format = formats[args->setup.format].name;
    rk_burst burst;
    int status = rk_peek(sightings, BURST, &burst, 10 * SECOND_NS);
    if (status == -ETIMEDOUT) { /* The sky may be empty, so a live feed goes on. */
        note("no frame yet: " FORMAT_HINT, format);
        status = rk_peek(sightings, BURST, &burst, RK_FOREVER);
    }
    const bool found = status == 0;
    for (; status == 0; status = rk_peek(sightings, BURST, &burst, RK_FOREVER)) {
        for (size_t i = 0; i < burst.count; i++) {
            args->print((const sighting *)burst.messages + i, burst.envelopes[i].key);
            check_output();
        }
        must(rk_release(sightings, burst.count));
        flush_output();
    }
    if (status != -ENODATA)
        fail_pipeline(magnitude, format);
    stop_if_requested(); /* Ctrl-C also ends the input, which must not pass for success */
    return found;
}

int main(int argc, char **argv)
{
    program_begin(usage);
    const arguments args = parse_arguments(argc, argv);

    rk_runtime *runtime = program_open(&adsb_actors, NULL);
    rk_receiver *sightings;
    rk_actor *magnitude = build_pipeline(runtime, &args.setup, &sightings);
    rk_source *radio = open_radio(&args, magnitude);
    must(rk_start(runtime));

    const bool found = print_sightings(sightings, magnitude, &args);
    rk_stream_stats stats = { .size = sizeof stats };
    must(rk_get_source_stats(radio, &stats));
    const int status = rk_source_close(radio);
    /* Samples of another rate or format look like noise, so finding nothing is no success. */
    if (!found && stats.bytes > 0 && (status == 0 || status == -EBADMSG))
        fail("found no frame in %" PRIu64 " bytes: " FORMAT_HINT, stats.bytes,
             formats[args.setup.format].name);
    must(status);
    return program_end();
}
