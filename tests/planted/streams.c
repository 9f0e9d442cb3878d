#include "streams.h"

#include <rk/device/table.h>

/* Rings are small, so that they fill and their slots are used again. */
/* clang-format off */
const struct stream streams[] = {
    /* Lane actors without state. */
    { "echo", { "echo" }, NOTE_WORDS, 300, 15, 7 },
    { "flood", { "echo" }, NOTE_WORDS, 2000, 1023, 1023 },
    { "lone", { "echo" }, NOTE_WORDS, 100, 15, 7, LONE },
    { "unread", { "echo" }, NOTE_WORDS, 40, 31, 3, UNREAD, .arrives_whole = true },
    { "brief", { "echo" }, NOTE_WORDS, 1, 1, 1, .repeats = 10 },
    { "filter", { "echo" }, NOTE_WORDS, 600, 255, 255, .fails = 9, .keeps_silent = 5,
      .has_extras = true },
    { "letters", { "echo" }, NOTE_WORDS, 150, 15, 7, LONE, .fails = 2, .keeps_silent = 5,
      .has_extras = true },
    { "undeliverable", { "echo" }, NOTE_WORDS, 1000, 255, 7, .fails = 1, .reuse = REUSES_LETTERS },
    { "stale", { "echo" }, NOTE_WORDS, 3, 15, 7, .is_stale = true, .repeats = 2 },
    { "parcels", { "mirror" }, PARCEL_WORDS, 100, 15, 7, LONE, .fails = 11 },
    { "frames", { "skim" }, FRAME_WORDS, 30, 7, 7, .fails = 7 },
    { "senders", { "echo" }, NOTE_WORDS, 300, 63, 63, .keys = 2, .has_two_senders = true },
    { "turns", { "echo" }, NOTE_WORDS, 80, 15, 15, LONE, .keys = 2, .has_two_senders = true },
    { "ordered", { "echo", "echo" }, NOTE_WORDS, 300, 63, 63, .is_ordered = true },
    { "split", { "echo", "echo" }, NOTE_WORDS, 300, 63, 7, .keys = 2, .is_split = true },
    { "lone-split", { "echo", "echo" }, NOTE_WORDS, 60, 15, 7, LONE, .keys = 2, .is_split = true },
    { "lopsided", { "echo", "echo" }, NOTE_WORDS, 300, 63, 7, .is_split = true },
    { "logged", { "mirror", "mirror" }, PARCEL_WORDS, 16, 15, 7, LONE, .keys = 2,
      .has_two_senders = true, .counts_fences = true },
    { "buffer", { "look_up" }, NOTE_WORDS, 100, 15, 7, LONE, .has_buffer = true },
    { "far-buffer", { "echo", "look_up" }, NOTE_WORDS, 100, 15, 7, LONE, .has_buffer = true },

    /* With tables. */
    { "tally", { "tally" }, NOTE_WORDS, 1200, 255, 255, .keys = 16, .table_capacity = 16,
      .forgets = 7 },
    { "filling", { "tally" }, NOTE_WORDS, 2000, 1023, 1023, .keys = 500, .table_capacity = 500 },
    { "churning", { "tally" }, NOTE_WORDS, 1000, 1023, 1023, .keys = 400, .table_capacity = 300,
      .when_full = RK_TABLE_DROP, .forgets = 2 },
    { "reclaiming", { "laggard" }, SLAB_WORDS, 100 * RECLAIMING_BURST, 7, 7, EVEN,
      .table_capacity = 2, .reclaims = true },
    { "crowded", { "tally" }, NOTE_WORDS, 150, 127, 127, .keys = 32, .table_capacity = 20,
      .forgets = 7 },
    { "evicting", { "tally" }, NOTE_WORDS, 40, 63, 63, .keys = 3, .table_capacity = 2,
      .when_full = RK_TABLE_EVICT },
    { "steered", { "tally" }, NOTE_WORDS, 600, 255, 255, .keys = 150, .table_capacity = 150,
      .tick_every = 130, .params_every = 70 },
    { "restarts", { "tally" }, NOTE_WORDS, 300, 255, 255, .keys = 16, .table_capacity = 16,
      .on_error = RK_ERROR_RESTART, .fails = 40 },
    { "saved", { "tally" }, NOTE_WORDS, 200, 31, 31, .keys = 16, .table_capacity = 16,
      .forgets = 7, .fails_over = true },

    /* Chains. Only lane actors fuse, and only in a runtime without buffers. */
    { "fused", { "echo", "tally", "echo" }, NOTE_WORDS, 120, 15, 7, LONE, .keys = 8,
      .table_capacity = 6, .forgets = 7, .fails = 19, .keeps_silent = 13 },
    { "long-chain", { "echo", "echo", "echo", "echo", "echo", "echo", "echo", "echo" }, NOTE_WORDS,
      60, 15, 15, LONE, .arrives_whole = true },
    { "chain", { "echo", "tally" }, NOTE_WORDS, 300, 15, 7, .keys = 4, .table_capacity = 4 },
    { "hop", { "echo", "echo" }, NOTE_WORDS, 300, 15, 7, .has_buffer = true },
    { "idle-hop", { "echo", "echo" }, NOTE_WORDS, 6, 1, 7, .has_buffer = true, .reuse = REUSES_SAVES },
    { "broken-hop", { "echo", "tally" }, NOTE_WORDS, 100, 15, 7, .keys = 3, .table_capacity = 2,
      .when_full = RK_TABLE_EVICT, .has_buffer = true },
    { "saved-hop", { "tally", "small_team" }, NOTE_WORDS, 40, 15, 7, .keys = 4,
      .table_capacity = 4, .fails_over = true },

    /* Teams. */
    { "small-team", { "small_team" }, NOTE_WORDS, 80, 15, 7, .keys = 4, .table_capacity = 3,
      .forgets = 5, .fails = 11, .keeps_silent = 7, .tick_every = 30, .params_every = 25,
      .has_extras = true },
    { "lone-team", { "small_team" }, NOTE_WORDS, 60, 15, 7, LONE, .keys = 3, .table_capacity = 3,
      .forgets = 5, .fails = 11, .keeps_silent = 7 },
    { "team-buffer", { "team_look_up" }, NOTE_WORDS, 60, 15, 7, LONE, .has_buffer = true },
    { "team", { "team" }, FRAME_WORDS, 15, 3, 15, .keys = 3, .table_capacity = 2,
      .when_full = RK_TABLE_DROP, .fails = 7 },
    { "refusing", { "team" }, FRAME_WORDS, 8, 3, 15, .keys = 3, .table_capacity = 1 },
    { "wide", { "wide" }, PANEL_WORDS, 16, 7, 15, .keys = 2, .table_capacity = 2,
      .params_every = 9 },
    { "leased", { "wide" }, PANEL_WORDS, 6, 3, 15, UNREAD, .keys = 2, .table_capacity = 2,
      .is_leased = true },
    { "slabs", { "hauler" }, SLAB_WORDS, 16, 3, 3, .fails = 9 },
    { "lone-slabs", { "hauler" }, SLAB_WORDS, 12, 1, 3, LONE },
};
/* clang-format on */
const size_t stream_count = sizeof streams / sizeof *streams;

static uint32_t scramble(uint32_t number, uint32_t at)
{
    uint32_t value = (number + 1) * 0x9e3779b1u + at * 0x85ebca6bu;
    value = (value ^ value >> 15) * 0xc2b2ae35u;
    return value ^ value >> 13;
}

/* A burst for four workers and a table of two rows. The first adds a key and forgets it, and the
 * second adds one behind it in the index. The third makes room for another, which moves the second
 * key's entry. The fourth finds that entry, and has heard nothing else from the other three. */
static const struct {
    uint32_t key, deed, words;
} reclaiming_burst[RECLAIMING_BURST] = {
    { 0, FORGET, NOTE_WORDS },
    { 1, ANSWER, NOTE_WORDS },
    { 2, FORGET, NOTE_WORDS },
    { 1, FORGET, SLAB_WORDS },
};

/* These keys all want the same place in a small index. */
static uint64_t colliding_key(uint32_t which)
{
    for (uint64_t key = 1;; key++)
        if (rk_table_tag(key) % 64 == 0 && which-- == 0)
            return key;
}

/* Never 0, so that a row claimed by a thread without a message takes a real key's room. */
uint64_t stream_key(const struct stream *stream, uint32_t number)
{
    if (stream->reclaims)
        return colliding_key(reclaiming_burst[number % RECLAIMING_BURST].key);
    return 1 + (stream->keys ? scramble(number, NUMBER) % stream->keys : 0);
}

uint32_t stream_sender(const struct stream *stream, uint64_t key)
{
    return stream->has_two_senders ? key % MOST_SENDERS : 0;
}

uint32_t stream_track(const struct stream *stream, uint64_t key)
{
    return stream->is_split ? key % 2 : stream_sender(stream, key);
}

static uint32_t pick_deed(const struct stream *stream, uint32_t luck)
{
    return stream->fails && luck % stream->fails == 0                 ? FAIL
           : stream->keeps_silent && luck % stream->keeps_silent == 0 ? KEEP_SILENT
           : stream->forgets && luck % stream->forgets == 0           ? FORGET
                                                                      : ANSWER;
}

uint32_t stream_message(const struct stream *stream, uint32_t number, uint32_t *words)
{
    static const uint32_t lengths[] = { PICKS, FRAME_WORDS, NOTE_WORDS, PICKS + 77, 8 };
    static const uint32_t slab_lengths[] = { 2500, 2100, 3001, 2200, SLAB_WORDS, 2300, 8 };
    uint32_t count = stream->words < PICKS         ? stream->words
                     : stream->words == SLAB_WORDS ? slab_lengths[number % 7]
                                                   : lengths[number % 5];
    count = count < stream->words ? count : stream->words;
    if (stream->reclaims)
        count = reclaiming_burst[number % RECLAIMING_BURST].words;
    for (uint32_t at = VALUE; at < count; at++)
        words[at] = scramble(number, at);
    words[NUMBER] = number;
    words[DEED] = 0;
    for (uint32_t stage = 0; stage < MOST_STAGES; stage++)
        words[DEED] |= pick_deed(stream, scramble(number, SLAB_WORDS + stage)) << stage * DEED_BITS;
    if (stream->reclaims)
        words[DEED] = reclaiming_burst[number % RECLAIMING_BURST].deed;
    return 4 * count;
}
