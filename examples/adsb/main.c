/* rk-adsb: finds aircraft's ADS-B frames in a radio's samples, with a chain of four actors. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "messages.h"
#include "program.h"
#include "pump.h"

extern const rk_module adsb_actors;

static const char usage[] =
    "usage: rk-adsb FILE [--aircraft]\n"
    "Prints each valid DF17 frame in unsigned 8-bit IQ at 2 Msample/s as *HEX;\n"
    "FILE may be - for standard input.\n"
    "  --aircraft  print address, callsign and altitude in feet instead, whenever they change\n";

enum { MAX_AIRCRAFT = 16384 };

static void print_frame(void *context, const void *result, const rk_envelope *envelope)
{
    (void)context, (void)envelope;
    const sighting *seen = result;
    putchar('*');
    for (int i = 0; i < FRAME_BYTES; i++)
        printf("%02x", seen->frame.bytes[i]);
    puts(";");
}

static void print_aircraft(void *context, const void *result, const rk_envelope *envelope)
{
    (void)context;
    const sighting *seen = result;
    if (!seen->is_news)
        return;
    printf("%06" PRIX64 " %-8.8s ", envelope->key,
           seen->known.callsign[0] ? seen->known.callsign : "-");
    if (seen->known.has_altitude)
        printf("%" PRId32 "\n", seen->known.altitude_ft);
    else
        puts("-");
}

static void build_pipeline(rk_runtime *runtime, pump *stream)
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
    pump_open(stream, magnitude, track);
}

/* Sends whatever has arrived, so that no frame waits for a chunk to fill. */
static void send_samples(pump *stream, int fd, const char *path)
{
    iq_chunk chunk;
    size_t held = 0, length; /* a read may end between a sample's I and its Q */
    while ((length = pump_read(stream, fd, path, chunk.iq + held, sizeof chunk - held)) > 0) {
        length += held;
        held = length % 2;
        if (length > held)
            pump_send(stream, 0, &chunk, length - held);
        chunk.iq[0] = chunk.iq[length - 1];
    }
}

int main(int argc, char **argv)
{
    static const struct option options[] = { { "aircraft", no_argument, NULL, 'a' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    program_begin(usage);
    pump stream = { .result_size = sizeof(sighting), .consume = print_frame, .capacity = 31 };
    while (next_option(argc, argv, options) != -1)
        stream.consume = print_aircraft;
    if (argc - optind != 1)
        fail_usage("give one file of samples, or - for standard input");
    const char *path = argv[optind];
    const int fd = open_input(path);

    rk_runtime *runtime = program_open(&adsb_actors, NULL);
    build_pipeline(runtime, &stream);
    must(rk_start(runtime));

    send_samples(&stream, fd, strcmp(path, "-") == 0 ? "standard input" : path);
    pump_finish(&stream);
    return program_end();
}
