#include "io/lines.h"

#include <string.h>

#include "base/error.h"
#include "device/base.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";
enum { MARK_SIZE = sizeof byte_order_mark - 1 };

struct line {
    const char *text;
    size_t length; /* of its text, so far */
    size_t size;   /* with its mark and its end; 0 until that has come */
};

/* Any line may start with a mark, as files get joined. */
static struct line find_line(const struct rk_framer *framer, const char *bytes, size_t length)
{
    length = RK_MIN(length, (size_t)framer->stride + RK_LINE_OVERHEAD);
    const char *end = memchr(bytes, '\n', length);
    struct line line = { bytes, end ? (size_t)(end - bytes) : length };
    line.size = end ? line.length + 1 : 0;
    line.length -= line.length && bytes[line.length - 1] == '\r';
    const size_t mark = end ? MARK_SIZE : RK_MIN(line.length, MARK_SIZE);
    if (line.length >= mark && *bytes == *byte_order_mark &&
        !memcmp(bytes, byte_order_mark, mark)) {
        line.text += mark;
        line.length -= mark;
    }
    return line;
}

/* What else the input is, if the line starts as no text in UTF-8 does; or NULL. */
static const char *other_format(struct line line)
{
    const unsigned char *start = (const unsigned char *)line.text;
    const unsigned signature = line.length < 2 ? 0 : (unsigned)start[0] << 8 | start[1];
    const bool has_one_zero = signature && (signature < 0x100 || signature % 0x100 == 0);
    return signature == 0xfffe || signature == 0xfeff || has_one_zero
               ? "UTF-16, UTF-32 or binary, and lines need UTF-8 or ASCII"
           : signature == 0x1f8b ? "compressed by gzip; unpack it"
                                 : NULL;
}

static bool is_message(const struct rk_framer *framer, struct line line)
{
    return line.size && line.length <= framer->stride && line.length >= framer->min_length &&
           !other_format(line);
}

static int refuse_bare_returns(void)
{
    return rk_fail(-EBADMSG, "its lines end in CR alone; convert them to LF or CRLF");
}

int rk_lines_look(const struct rk_framer *framer, const char *bytes, size_t length)
{
    if (!length)
        return 0;
    const struct line line = find_line(framer, bytes, length);
    if (other_format(line))
        return rk_fail(-EBADMSG, "the input is %s", other_format(line));
    if (line.length > framer->stride && !line.size && memchr(line.text, '\r', line.length))
        return refuse_bare_returns();
    if (line.length > framer->stride)
        return rk_fail(-EMSGSIZE, "a line is longer than the %u bytes that the actor takes",
                       framer->stride);
    if (line.size && line.length < framer->min_length)
        return rk_fail(-EBADMSG, "a line has %zu bytes, and a record needs at least %u",
                       line.length, framer->min_length);
    return line.size > 0;
}

uint64_t rk_lines_count(const struct rk_framer *framer, const char *bytes, size_t length)
{
    uint64_t count = 0;
    for (size_t used = 0; rk_lines_look(framer, bytes + used, length - used) > 0; count++)
        used += find_line(framer, bytes + used, length - used).size;
    return count;
}

size_t rk_lines_cut(const struct rk_framer *framer, const char *bytes, size_t length,
                    struct rk_intake *batch)
{
    size_t used = 0;
    for (batch->count = 0; batch->count < batch->room && used < length; batch->count++) {
        const struct line line = find_line(framer, bytes + used, length - used);
        if (!is_message(framer, line))
            break;
        memcpy(batch->messages + batch->count * framer->stride, line.text, line.length);
        if (batch->keys)
            batch->keys[batch->count] = rk_framer_key(framer, line.text);
        batch->lengths[batch->count] = (uint32_t)line.length;
        used += line.size;
    }
    return used;
}

int rk_lines_complete(char *bytes, size_t *length)
{
    if (*length == MARK_SIZE && !memcmp(bytes, byte_order_mark, MARK_SIZE))
        *length = 0; /* an empty file, as some editors save it */
    if (*length && memchr(bytes, '\r', *length - 1))
        return refuse_bare_returns();
    if (*length)
        bytes[(*length)++] = '\n';
    return 0;
}

uint32_t rk_line_length(const char *message, uint32_t length)
{
    while (length && !message[length - 1])
        length--;
    return length;
}
