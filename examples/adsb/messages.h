/* The messages that pass along the ADS-B pipeline. */
#ifndef EXAMPLES_ADSB_MESSAGES_H
#define EXAMPLES_ADSB_MESSAGES_H

#include <errno.h>
#include <stdint.h>

enum { CHUNK_SAMPLES = 2048, FRAME_BYTES = 14, CALLSIGN_LENGTH = 8 };

typedef enum sample_format { FORMAT_U8, FORMAT_S8, FORMAT_S16, FORMAT_F32 } sample_format;

typedef struct radio_setup {
    int32_t format;
    int32_t sample_bytes; /* of an I and a Q together */
} radio_setup;

/* The errors with which `magnitude` refuses its input. */
enum { IS_WAV = -EMEDIUMTYPE, IS_OTHER_FORMAT = -EILSEQ };

/* The length of these two messages says how many samples they hold. */
typedef union iq_chunk {
    uint8_t u8[2 * CHUNK_SAMPLES];
    int8_t s8[2 * CHUNK_SAMPLES];
    int16_t s16[CHUNK_SAMPLES];
    float f32[CHUNK_SAMPLES / 2];
} iq_chunk;

typedef struct power_chunk {
    float power[CHUNK_SAMPLES];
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
