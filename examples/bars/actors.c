/* Two stages of windows: trades become each key's bars, and those a ranking of the keys. Trades
 * come in no set order, so nothing here may depend on that. */
#include <rk/window.h>

#include "messages.h"

typedef struct moment {
    int64_t time;
    uint64_t place;
} moment;

typedef struct open_bar {
    bar so_far;
    moment first, last;
} open_bar;

RK_FUNCTION bool is_before(moment one, moment other)
{
    return one.time != other.time ? one.time < other.time : one.place < other.place;
}

RK_FUNCTION void add_size(amount *sum, const trade *in)
{
    const bool carries = sum->parts + in->size_parts >= PARTS_IN_UNIT;
    const int64_t units = in->size_units + carries;
    sum->parts += in->size_parts - (carries ? PARTS_IN_UNIT : 0);
    sum->low_units += (uint64_t)units;
    sum->high_units += (sum->low_units < (uint64_t)units) - (units < 0);
}

RK_TUMBLING_WINDOW(bars, rk_none, open_bar, trade, bar)
{
    bar *so_far = &state->so_far;
    const moment now = { rk_time(), in->place };
    const bool is_first = window->count == 0;
    if (is_first)
        so_far->key = in->key;
    for (unsigned at = 0; at < sizeof in->key.words / sizeof in->key.words[0]; at++)
        so_far->has_two_keys |= so_far->key.words[at] != in->key.words[at];
    if (is_first || is_before(now, state->first)) {
        state->first = now;
        so_far->open = in->price;
    }
    if (is_first || is_before(state->last, now)) {
        state->last = now;
        so_far->close = in->price;
    }
    so_far->high = is_first || in->price > so_far->high ? in->price : so_far->high;
    so_far->low = is_first || in->price < so_far->low ? in->price : so_far->low;
    add_size(&so_far->volume, in);
}

RK_WINDOW_RESULT(bars)
{
    *out = state->so_far;
    out->start = window->start;
    out->count = window->count;
    return 1;
}

/* The best so far, in order. */
typedef struct leaders {
    uint64_t count;
    standing best[MAX_TOP];
} leaders;

RK_FUNCTION bool ranks_above(const bar *one, const standing *other)
{
    if (one->volume.high_units != other->volume.high_units)
        return one->volume.high_units > other->volume.high_units;
    if (one->volume.low_units != other->volume.low_units)
        return one->volume.low_units > other->volume.low_units;
    if (one->volume.parts != other->volume.parts)
        return one->volume.parts > other->volume.parts;
    int at = 0;
    while (at < MAX_KEY_BYTES && one->key.bytes[at] == other->key.bytes[at])
        at++;
    return (unsigned char)one->key.bytes[at] < (unsigned char)other->key.bytes[at];
}

RK_TUMBLING_WINDOW(top, ranking_size, leaders, bar, rank)
{
    uint64_t at = state->count;
    for (; at > 0 && ranks_above(in, &state->best[at - 1]); at--)
        if (at < params->keys)
            state->best[at] = state->best[at - 1];
    if (at < params->keys) {
        state->best[at].key = in->key;
        state->best[at].volume = in->volume;
    }
    state->count += state->count < params->keys;
}

RK_WINDOW_RESULT(top)
{
    for (uint64_t at = 0; at < state->count; at++) {
        out[at].start = window->start;
        out[at].number = at + 1;
        out[at].holder = state->best[at];
    }
    return (int)state->count;
}

RK_TRAITS(top, .max_outputs = MAX_TOP, .writes_whole_outputs = true);

RK_MODULE(bar_actors, bars_in, bars, top_in, top);
