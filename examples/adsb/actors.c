/* The ADS-B pipeline: magnitude -> demodulate -> check_crc -> track. */
#include <rk/actor.h>

#include "messages.h"
#include "mode_s.h"

enum {
    PREAMBLE_SAMPLES = 16,
    FRAME_SAMPLES = PREAMBLE_SAMPLES + 2 * 8 * FRAME_BYTES,
    EXTENDED_SQUITTER = 17, /* the downlink format, a frame's first five bits */
    OPENING_SAMPLES = 1 << 18,
    LOUD_POWER = 64 * 64, /* half of the full amplitude */
};

/* Element `n` of I, Q, I, Q and so on, on the scale of 8 bits. Some programs write floats up to 1
 * and others up to 32,768, and the smaller ones decode just as well. */
RK_FUNCTION float level(const iq_chunk *chunk, int format, int n)
{
    switch (format) {
    case FORMAT_U8:
        return (float)(chunk->u8[n] - 127);
    case FORMAT_S8:
        return chunk->s8[n];
    case FORMAT_S16:
        return chunk->s16[n] / 256.0f;
    default:
        return chunk->f32[n] / 256.0f;
    }
}

RK_FUNCTION bool starts_wav(const uint8_t *bytes)
{
    return bytes[8] == 'W' && bytes[9] == 'A' && bytes[10] == 'V' && bytes[11] == 'E';
}

/* Even a frame is silent half of the time, but samples read in the wrong format are mostly loud.
 * Only the start of the stream is judged, so that later interference never stops a receiver. */
typedef struct opening {
    int32_t samples, loud;
} opening;

RK_FUNCTION bool is_mostly_loud(opening start)
{
    return 4 * start.loud > 3 * start.samples;
}

/* Squared, which is exact for 8 bits and compares the same. */
RK_TEAM_ACTOR(magnitude, radio_setup, opening, iq_chunk, power_chunk)
{
    const int format = params->format, samples = (int)rk_length() / params->sample_bytes;
    const opening before = *state;
    if (before.samples == 0 && rk_length() >= 12 && starts_wav(in->u8))
        return IS_WAV;

    RK_FOR(n, samples) {
        const float i = level(in, format, 2 * n), q = level(in, format, 2 * n + 1);
        out->power[n] = i * i + q * q;
    }
    rk_set_length(0, samples * sizeof(float));
    if (before.samples >= OPENING_SAMPLES)
        return 1;

    int loud = 0;
    RK_FOR_SUM(n, samples, loud)
        loud += !(out->power[n] < LOUD_POWER);
    const opening now = { before.samples + samples, before.loud + loud };
    RK_ONCE
    {
        *state = now;
    }
    return now.samples >= OPENING_SAMPLES && is_mostly_loud(now) ? IS_OTHER_FORMAT : 1;
}

/* This judges a short input. Some frames survive the wrong format, and must not pass for all. */
RK_ON_END(magnitude)
{
    return is_mostly_loud(*state) ? IS_OTHER_FORMAT : 0;
}

RK_TRAITS(magnitude, .writes_whole_outputs = true, .reads_only_length = true);

/* The stream's last samples, at which a frame may have begun that is not complete yet. */
typedef struct unsearched {
    float power[FRAME_SAMPLES - 1];
    int32_t count;
} unsearched;

typedef struct search_line {
    float power[FRAME_SAMPLES - 1 + CHUNK_SAMPLES];
} search_line;

/* A bit takes two samples, and is 1 if the pulse is in the first. */
RK_FUNCTION int slice_bits(const float *start, int first, int count)
{
    const float *pair = start + PREAMBLE_SAMPLES + 2 * first;
    int bits = 0;
    for (int i = 0; i < count; i++)
        bits = bits << 1 | (pair[2 * i] > pair[2 * i + 1]);
    return bits;
}

/* The preamble has pulses at samples 0, 2, 7 and 9. */
RK_FUNCTION bool starts_squitter(const float *m)
{
    return m[0] > m[1] && m[1] < m[2] && m[2] > m[3] && m[7] > m[8] && m[8] < m[9] &&
           slice_bits(m, 0, 5) == EXTENDED_SQUITTER;
}

RK_TEAM_ACTOR(demodulate, rk_none, unsearched, power_chunk, squitter)
{
    float *line = rk_scratch(search_line)->power;
    const int held = state->count, fresh = (int)(rk_length() / sizeof(float));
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
        state->count = left;
    }
    return found;
}

/* Two neighbouring samples cannot both start a preamble, so no signal overflows this. */
RK_TRAITS(demodulate, .max_outputs = CHUNK_SAMPLES / 2, .scratch = sizeof(search_line),
          .writes_whole_outputs = true, .reads_only_length = true);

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
