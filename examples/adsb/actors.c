/* The ADS-B pipeline: magnitude -> demodulate -> check_crc -> track. */
#include <rk/actor.h>

#include "messages.h"
#include "mode_s.h"

enum {
    PREAMBLE_SAMPLES = 16,
    FRAME_SAMPLES = PREAMBLE_SAMPLES + 2 * 8 * FRAME_BYTES,
    EXTENDED_SQUITTER = 17, /* the downlink format, a frame's first five bits */
};

/* Squared, which is exact and compares the same. */
RK_TEAM_ACTOR(magnitude, rk_none, rk_none, iq_chunk, power_chunk)
{
    const int samples = (int)(rk_length() / 2);
    RK_FOR(n, samples) {
        const int i = in->iq[2 * n] - 127, q = in->iq[2 * n + 1] - 127;
        out->power[n] = (uint16_t)(i * i + q * q);
    }
    rk_set_length(0, samples * sizeof(uint16_t));
    return 1;
}

/* The stream's last samples, at which a frame may have begun that is not complete yet. */
typedef struct unsearched {
    uint16_t power[FRAME_SAMPLES - 1];
    uint16_t count;
} unsearched;

typedef struct search_line {
    uint16_t power[FRAME_SAMPLES - 1 + CHUNK_SAMPLES];
} search_line;

/* A bit takes two samples, and is 1 if the pulse is in the first. */
RK_FUNCTION int slice_bits(const uint16_t *start, int first, int count)
{
    const uint16_t *pair = start + PREAMBLE_SAMPLES + 2 * first;
    int bits = 0;
    for (int i = 0; i < count; i++)
        bits = bits << 1 | (pair[2 * i] > pair[2 * i + 1]);
    return bits;
}

/* The preamble has pulses at samples 0, 2, 7 and 9. */
RK_FUNCTION bool starts_squitter(const uint16_t *m)
{
    return m[0] > m[1] && m[1] < m[2] && m[2] > m[3] && m[7] > m[8] && m[8] < m[9] &&
           slice_bits(m, 0, 5) == EXTENDED_SQUITTER;
}

RK_TEAM_ACTOR(demodulate, rk_none, unsearched, power_chunk, squitter)
{
    uint16_t *line = rk_scratch(search_line)->power;
    const int held = state->count, fresh = (int)(rk_length() / sizeof(uint16_t));
    const int starts = held + fresh < FRAME_SAMPLES ? 0 : held + fresh - FRAME_SAMPLES + 1;
    const int left = held + fresh - starts;

    RK_FOR(n, held)
        line[n] = state->power[n];
    RK_FOR(n, fresh)
        line[held + n] = in->power[n];

    int found = 0;
    RK_FOR_EMIT(n, starts, starts_squitter(line + n), slot, found) {
        for (int byte = 0; byte < FRAME_BYTES; byte++)
            out[slot].bytes[byte] = (uint8_t)slice_bits(line + n, 8 * byte, 8);
    }

    RK_FOR(n, left)
        state->power[n] = line[starts + n];
    RK_ONCE
    {
        state->count = (uint16_t)left;
    }
    return found;
}

/* Two neighbouring samples cannot both start a preamble, so no signal overflows this. */
RK_TRAITS(demodulate, .max_outputs = CHUNK_SAMPLES / 2, .scratch = sizeof(search_line));

/* From here on the key is the aircraft's address. */
RK_LANE_ACTOR(check_crc, rk_none, rk_none, squitter, squitter)
{
    if (!frame_is_intact(in))
        return 0;
    *out = *in;
    rk_set_key(0, frame_address(in));
    return 1;
}

RK_LANE_ACTOR(track, rk_none, aircraft, squitter, sighting)
{
    const aircraft before = *state;
    const uint32_t type = frame_type_code(in);
    state->seen = 1;
    if (type >= 1 && type <= 4)
        frame_callsign(in, state->callsign);
    else if (type >= 9 && type <= 18 && frame_altitude(in, &state->altitude_ft))
        state->has_altitude = 1;

    bool is_news = !before.seen || state->has_altitude != before.has_altitude ||
                   state->altitude_ft != before.altitude_ft;
    for (int i = 0; i < CALLSIGN_LENGTH; i++)
        is_news = is_news || state->callsign[i] != before.callsign[i];

    out->known = *state;
    out->frame = *in;
    out->is_news = is_news;
    return 1;
}

RK_MODULE(adsb_actors, magnitude, demodulate, check_crc, track);
