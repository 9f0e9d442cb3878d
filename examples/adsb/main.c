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
    "usage: rk-adsb FILE [--aircraft]\n"
    "       rk-adsb --listen [HOST:]PORT [--keep-listening] [--aircraft]\n"
    "Prints each valid DF17 frame in unsigned 8-bit IQ at 2 Msample/s as *HEX;\n"
    "FILE may be - for standard input.\n"
    "  --aircraft        print address, callsign and altitude in feet instead, as they change\n"
    "  --listen PORT     take the samples from a TCP peer, on 127.0.0.1 unless HOST is given\n"
    "  --keep-listening  when a peer has gone, wait for the next\n";

enum { MAX_AIRCRAFT = 16384, BURST = 256 };

typedef void print_fn(const sighting *seen, uint64_t address);

typedef struct arguments {
    const char *file, *listen;
    bool keep_listening;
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
static rk_actor *build_pipeline(rk_runtime *runtime, rk_receiver **sightings)
{
    /* A receiver that runs for months must make room for new aircraft. */
    const rk_actor_opts per_aircraft = { .size = sizeof per_aircraft,
                                         .keys = MAX_AIRCRAFT,
                                         .when_full = RK_TABLE_EVICT };
    const rk_actor_opts one_radio = { .size = sizeof one_radio, .keys = 1 };
    rk_actor *magnitude, *demodulate, *check_crc, *track;
    must(rk_spawn(runtime, "magnitude", NULL, &magnitude));
    must(rk_spawn(runtime, "demodulate", &one_radio, &demodulate));
    must(rk_spawn(runtime, "check_crc", NULL, &check_crc));
    must(rk_spawn(runtime, "track", &per_aircraft, &track));

    must(rk_connect(magnitude, demodulate, NULL));
    must(rk_connect(demodulate, check_crc, NULL));
    must(rk_connect(check_crc, track, NULL));
    must(rk_receiver_open(track, NULL, sightings));
    return magnitude;
}

static arguments parse_arguments(int argc, char **argv)
{
    static const struct option options[] = { { "aircraft", no_argument, NULL, 'a' },
                                             { "listen", required_argument, NULL, 'l' },
                                             { "keep-listening", no_argument, NULL, 'k' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    arguments args = { .print = print_frame };
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == 'a')
            args.print = print_aircraft;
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
                                  .record_size = 2,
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

static void print_sightings(rk_receiver *sightings, print_fn *print)
{
    rk_burst burst;
    int status;
    while ((status = rk_peek(sightings, BURST, &burst, RK_FOREVER)) == 0) {
        for (size_t i = 0; i < burst.count; i++) {
            print((const sighting *)burst.messages + i, burst.envelopes[i].key);
            check_output();
        }
        must(rk_release(sightings, burst.count));
        flush_output();
    }
    if (status != -ENODATA)
        must(status);
    stop_if_requested(); /* Ctrl-C also ends the input, which must not pass for success */
}

int main(int argc, char **argv)
{
    program_begin(usage);
    const arguments args = parse_arguments(argc, argv);

    rk_runtime *runtime = program_open(&adsb_actors, NULL);
    rk_receiver *sightings;
    rk_source *radio = open_radio(&args, build_pipeline(runtime, &sightings));
    must(rk_start(runtime));

    print_sightings(sightings, args.print);
    const int status = rk_source_close(radio);
    if (status == -EBADMSG) /* half a sample, as when a capture is cut short */
        note("%s", rk_last_error());
    else
        must(status);
    return program_end();
}
