#include "streams.h"

#include <errno.h>
#include <string.h>

enum { MOST_KEYS = 64 };

/* Rings are small, so that they fill and their slots are used again. */
const struct stream streams[] = {
    { "echo", "echo", NOTE_WORDS, 400, 15, 7, .keys = 1 },
    { "hop", "echo", NOTE_WORDS, 400, 15, 7, .keys = 1, .hop = true },
    { "lone", "echo", NOTE_WORDS, 24, 15, 3, .keys = 1, .lone = true },
    { "brief", "echo", NOTE_WORDS, 1, 1, 1, .keys = 1, .repeats = 30 },
    { "tally", "tally", NOTE_WORDS, 1200, 255, 255, .keys = 16, .table_capacity = 16 },
    { "crowded", "tally", NOTE_WORDS, 300, 127, 127, .keys = MOST_KEYS, .table_capacity = 20 },
    { "filling", "tally", NOTE_WORDS, 300, 63, 63, .keys = MOST_KEYS, .table_capacity = 48 },
    { "stale", "echo", NOTE_WORDS, 3, 15, 7, .keys = 1, .stale = true, .repeats = 3 },
    { "saved", "tally", NOTE_WORDS, 200, 31, 31, .keys = 16, .table_capacity = 16,
      .fails_over = true },
    { "evicting", "tally", NOTE_WORDS, 60, 63, 63, .keys = 2, .table_capacity = 1, .evicts = true },
    { "team", "team", FRAME_WORDS, 20, 3, 15, .keys = 3, .table_capacity = 2 },
    { "wide", "wide", TILE_WORDS, 16, 3, 15, .keys = 2, .table_capacity = 2 },
    { "unattached", "wide", TILE_WORDS, 12, 3, 15, .keys = 2, .table_capacity = 2,
      .last_params = -EIO },
};
const size_t stream_count = sizeof streams / sizeof *streams;

static uint32_t scramble(uint32_t number, uint32_t at)
{
    uint32_t value = (number + 1) * 0x9e3779b1u + at * 0x85ebca6bu;
    value = (value ^ value >> 15) * 0xc2b2ae35u;
    return value ^ value >> 13;
}

/* Never 0, so that a row claimed by a thread without a message takes a real key's room. */
uint64_t stream_key(const struct stream *stream, uint32_t number)
{
    return 1 + scramble(number, 0) % stream->keys;
}

uint32_t stream_message(const struct stream *stream, uint32_t number, uint32_t *words)
{
    static const uint32_t frame_words[] = { PICKS, FRAME_WORDS, 1, PICKS + 77, 3 };
    uint32_t count = frame_words[number % 5];
    count = stream->words == NOTE_WORDS || count > stream->words ? stream->words : count;
    words[0] = number;
    for (uint32_t at = 1; at < count; at++)
        words[at] = scramble(number, at);
    return 4 * count;
}

static uint32_t digest(const uint32_t *words, uint32_t count, uint32_t *state, note *outputs)
{
    if (count < PICKS)
        return 0;
    uint32_t before = *state, sum = 0;
    *state += words[0];
    for (uint32_t at = 0; at < PICKS; at++)
        sum += words[count - 1 - at] ^ *state;
    for (uint32_t at = 0; at < MOST_OUTPUTS; at++)
        outputs[at] =
            (note){ { words[0], sum, words[count - 1 - at * EMIT_EVERY] ^ *state, before } };
    return MOST_OUTPUTS;
}

uint32_t stream_outputs(const struct stream *stream, uint32_t number, note outputs[MOST_OUTPUTS])
{
    static uint32_t words[FRAME_WORDS], states[MOST_KEYS + 1], live_count;
    static bool live[MOST_KEYS + 1];
    uint64_t key = stream_key(stream, number);
    uint32_t count = stream_message(stream, number, words) / 4;
    memcpy(outputs, words, sizeof *outputs);
    if (!stream->table_capacity)
        return 1;
    if (stream->evicts && !live[key]) {
        memset(states, 0, sizeof states);
        memset(live, 0, sizeof live);
        live_count = 0;
    }
    if (!live[key] && live_count == stream->table_capacity)
        return 0;
    live_count += !live[key];
    live[key] = true;
    if (stream->words != NOTE_WORDS)
        return digest(words, count, &states[key], outputs);

    outputs->words[1] = states[key] += words[1];
    if (number % FORGET_EVERY == 0) {
        states[key] = 0;
        live[key] = false;
        live_count--;
    }
    return 1;
}
