/* The record parser, under any options: however the bytes are cut into reads and batches, it finds
 * the messages and the error that a plain reading of the whole input does. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "io/framing.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

struct choices {
    uint8_t kind, stride, record_size, prefix_size, min_length, key_offset, key_size, flags;
    uint8_t read_size, room;
};

/* The input, and how much of it the messages so far account for. */
struct reference {
    const uint8_t *bytes;
    size_t size, used;
};

static uint64_t number_at(const uint8_t *bytes, uint32_t size, bool big_endian)
{
    uint64_t number = 0;
    for (uint32_t at = 0; at < size; at++)
        number |= (uint64_t)bytes[at] << 8 * (big_endian ? size - 1 - at : at);
    return number;
}

static void expect_message(const struct rk_framer *framer, struct reference *input,
                           const char *message, uint32_t length, uint64_t key)
{
    char framed[8 + UINT8_MAX];
    const uint8_t *next = input->bytes + input->used, *record = next + framer->prefix_size;
    REQUIRE(length <= framer->stride && length >= framer->min_length);
    REQUIRE(!rk_framer_check_output(framer, message, length));
    size_t size = rk_framer_put(framer, message, length, framed);
    REQUIRE(size && size <= input->size - input->used && !memcmp(framed, next, size));
    REQUIRE(key == number_at(record + framer->key_offset, framer->key_size, framer->big_key));
    input->used += size;
}

/* What must have stopped the parser where it stopped. */
static int expected_end(const struct rk_framer *framer, const struct reference *input)
{
    size_t left = input->size - input->used;
    if (!left || left < framer->prefix_size)
        return left ? -EBADMSG : 0;
    uint64_t length = framer->prefix_size ? number_at(input->bytes + input->used,
                                                      framer->prefix_size, !framer->little_prefix)
                                          : framer->record_size;
    if (length > framer->stride)
        return -EMSGSIZE;
    REQUIRE(length < framer->min_length || length > left - framer->prefix_size);
    return -EBADMSG;
}

/* Every array has its exact size, so that ASan sees a step past it. */
static void cut(const struct rk_framer *framer, struct reference *input, size_t arrived,
                size_t room, bool in_place)
{
    size_t length = arrived - input->used, capacity = room * framer->stride;
    char *messages = malloc(capacity);
    struct rk_intake batch = { .messages = messages,
                               .room = room,
                               .keys = framer->key_size ? malloc(room * sizeof *batch.keys) : NULL,
                               .lengths = rk_framer_is_plain(framer)
                                              ? NULL
                                              : malloc(room * sizeof *batch.lengths) };
    length = length > capacity + framer->prefix_size ? capacity + framer->prefix_size : length;
    char *apart = malloc(length), *bytes = in_place ? messages : apart;
    memcpy(bytes, input->bytes + input->used, length);
    size_t before = input->used, used = rk_framer_cut(framer, bytes, length, &batch);
    REQUIRE(batch.count >= 1 && batch.count <= room);
    for (size_t at = 0; at < batch.count; at++)
        expect_message(framer, input, batch.messages + at * framer->stride,
                       batch.lengths ? batch.lengths[at] : framer->stride,
                       batch.keys ? batch.keys[at] : 0);
    REQUIRE(input->used == before + used);
    free(apart);
    free(messages);
    free(batch.keys);
    free(batch.lengths);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct choices chosen;
    if (size < sizeof chosen)
        return 0;
    memcpy(&chosen, data, sizeof chosen);
    struct reference input = { data + sizeof chosen, size - sizeof chosen };
    struct rk_framer framer = { .kind = chosen.kind,
                                .stride = chosen.stride ? chosen.stride : 1,
                                .record_size = chosen.record_size,
                                .prefix_size = chosen.prefix_size,
                                .min_length = chosen.min_length,
                                .key_offset = chosen.key_offset,
                                .key_size = chosen.key_size,
                                .little_prefix = chosen.flags & 1,
                                .big_key = chosen.flags & 2 };
    if (framer.kind == RK_FRAME_LINES || rk_framer_settle(&framer, false)) /* see lines_fuzz.c */
        return 0;

    int found = 0;
    size_t arrived = 0;
    while (found >= 0 && arrived < input.size) {
        arrived += chosen.read_size + 1u;
        arrived = arrived < input.size ? arrived : input.size;
        while ((found = rk_framer_look(&framer, (const char *)input.bytes + input.used,
                                       arrived - input.used)) > 0)
            cut(&framer, &input, arrived, chosen.room + 1u, rk_framer_is_in_place(&framer));
    }
    if (!found)
        found =
            rk_framer_end(&framer, (const char *)input.bytes + input.used, arrived - input.used);
    REQUIRE(found == expected_end(&framer, &input));
    return 0;
}
