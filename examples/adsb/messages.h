/* The messages that pass along the ADS-B pipeline. */
#ifndef EXAMPLES_ADSB_MESSAGES_H
#define EXAMPLES_ADSB_MESSAGES_H

#include <stdint.h>

enum { CHUNK_SAMPLES = 2048, FRAME_BYTES = 14, CALLSIGN_LENGTH = 8 };

/* The length of these two messages says how many samples they hold. */
typedef struct iq_chunk {
    uint8_t iq[2 * CHUNK_SAMPLES];
} iq_chunk;

typedef struct power_chunk {
    uint16_t power[CHUNK_SAMPLES];
} power_chunk;

/* A Mode S extended squitter. */
typedef struct squitter {
    uint8_t bytes[FRAME_BYTES];
} squitter;

typedef struct aircraft {
    char callsign[CALLSIGN_LENGTH]; /* padded with zeros */
    int32_t altitude_ft;
    uint8_t has_altitude;
    uint8_t seen;
} aircraft;

/* A valid frame, and all that is known of its sender. The key is the aircraft's address. */
typedef struct sighting {
    aircraft known;
    squitter frame;
    uint8_t is_news; /* the aircraft is new, or its callsign or altitude has changed */
} sighting;

#endif
