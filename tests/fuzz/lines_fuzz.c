/* The line parser: however the bytes are cut into reads and batches, it finds the lines that a
 * plain reading of the whole input does, and refuses the same one. */
#include <stdlib.h>
#include <string.h>

#include "io/lines.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

struct choices {
    uint8_t stride, min_length, read_size, room;
};

struct text {
    const uint8_t *bytes;
    size_t size;
};

static bool starts_with(struct text text, const char *start)
{
    return text.size >= strlen(start) && !memcmp(text.bytes, start, strlen(start));
}

/* Takes a line off the input. False if the next one has no end, or is no message. */
static bool take_line(const struct rk_framer *framer, struct text *input, struct text *line)
{
    const uint8_t *end = memchr(input->bytes, '\n', input->size);
    if (!end)
        return false;
    const size_t size = (size_t)(end - input->bytes) + 1;
    *line = (struct text){ input->bytes, size - 1 - (size > 1 && end[-1] == '\r') };
    if (starts_with(*line, "\xef\xbb\xbf"))
        *line = (struct text){ line->bytes + 3, line->size - 3 };
    if (line->size > framer->stride || line->size < framer->min_length ||
        starts_with(*line, "\xff\xfe") || starts_with(*line, "\xfe\xff") ||
        starts_with(*line, "\x1f\x8b") || (line->size >= 2 && !line->bytes[0] != !line->bytes[1]))
        return false;
    *input = (struct text){ end + 1, input->size - size };
    return true;
}

/* Every array has its exact size, so that ASan sees a step past it. Returns what the parser said of
 * the bytes before it cut them. */
static int cut(const struct rk_framer *framer, struct text *input, size_t length, size_t room)
{
    struct rk_intake batch = { malloc(room * framer->stride), room,
                               .lengths = malloc(room * sizeof *batch.lengths) };
    char *bytes = memcpy(malloc(length + !length), input->bytes, length);
    const int found = rk_lines_look(framer, bytes, length);
    const size_t before = input->size, used = rk_lines_cut(framer, bytes, length, &batch);
    const uint64_t whole = rk_lines_count(framer, bytes, length);
    REQUIRE((found > 0) == (whole > 0) && batch.count == (whole < room ? whole : room));
    REQUIRE(found || length < rk_framer_longest(framer));
    for (size_t at = 0; at < batch.count; at++) {
        struct text line;
        REQUIRE(take_line(framer, input, &line) && line.size == batch.lengths[at]);
        REQUIRE(!memcmp(batch.messages + at * framer->stride, line.bytes, line.size));
    }
    REQUIRE(before - input->size == used);
    free(bytes);
    free(batch.messages);
    free(batch.lengths);
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct choices chosen;
    if (size < sizeof chosen)
        return 0;
    memcpy(&chosen, data, sizeof chosen);
    struct text input = { data + sizeof chosen, size - sizeof chosen }, line;
    struct rk_framer framer = { .kind = RK_FRAME_LINES,
                                .stride = chosen.stride % 16 + 1u,
                                .min_length = chosen.min_length % 4 };
    if (rk_framer_settle(&framer, false))
        return 0;
    int found = 0;
    for (size_t to_come = input.size; found >= 0 && to_come;) {
        to_come -= to_come < chosen.read_size + 1u ? to_come : chosen.read_size + 1u;
        while ((found = cut(&framer, &input, input.size - to_come, chosen.room + 1u)) > 0)
            continue;
    }
    REQUIRE(!take_line(&framer, &input, &line));
    return 0;
}
