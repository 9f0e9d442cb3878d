#include "io/framing.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "device/base.h"
#include "io/lines.h"

enum { USUAL_PREFIX = 4, USUAL_LONGEST_CODED = 64 << 10 };

static int settle_sizes(struct rk_framer *framer)
{
    bool sized = framer->kind == RK_FRAME_FIXED || framer->kind == RK_FRAME_SAMPLES;
    bool prefixed = framer->kind == RK_FRAME_PREFIXED;
    if (!sized && framer->record_size)
        return rk_fail(-EINVAL, "record_size is only for RK_FRAME_FIXED and RK_FRAME_SAMPLES");
    if (sized && framer->min_length)
        return rk_fail(-EINVAL, "min_length is only for RK_FRAME_PREFIXED, lines and datagrams");
    if (!prefixed && (framer->prefix_size || framer->little_prefix))
        return rk_fail(-EINVAL, "a prefix is only for RK_FRAME_PREFIXED");
    if (framer->prefix_size > 8 || (framer->prefix_size & (framer->prefix_size - 1)))
        return rk_fail(-EINVAL, "prefix_size is %u; make it 1, 2, 4 or 8", framer->prefix_size);
    if (RK_MAX(framer->record_size, framer->min_length) > framer->stride)
        return rk_fail(-EINVAL, "records of %u bytes do not fit the port's type, which has %u",
                       RK_MAX(framer->record_size, framer->min_length), framer->stride);
    if (prefixed && !framer->prefix_size)
        framer->prefix_size = USUAL_PREFIX;
    if (sized && !framer->record_size)
        framer->record_size = framer->kind == RK_FRAME_FIXED ? framer->stride : 1;
    return 0;
}

/* `name` is "key" or "time". `is_described` says that an option of such a field is set. */
static int settle_field(struct rk_framer *framer, const char *name, uint32_t offset, uint32_t size,
                        bool is_described)
{
    uint64_t end = (uint64_t)offset + size;
    uint32_t longest = framer->kind == RK_FRAME_FIXED ? framer->record_size : framer->stride;
    if (!size)
        return end || is_described ? rk_fail(-EINVAL, "a %s field needs a %s_size", name, name) : 0;
    if (framer->kind == RK_FRAME_SAMPLES || framer->is_coded)
        return rk_fail(-EINVAL, "a %s field goes with neither RK_FRAME_SAMPLES nor a decoder",
                       name);
    if (size > 8 || end > longest)
        return rk_fail(-EINVAL,
                       "a %s field of %u bytes at offset %u must have 1 to 8 bytes and lie within "
                       "the record's %u",
                       name, size, offset, longest);
    framer->min_length = RK_MAX(framer->min_length, (uint32_t)end);
    return 0;
}

static int settle_fields(struct rk_framer *framer)
{
    if (framer->key && framer->key_size)
        return rk_fail(-EINVAL, "a key field and `key` do not go together");
    if (framer->time_unit_ns < 0)
        return rk_fail(-EINVAL, "time_unit_ns may not be negative");
    int status = settle_field(framer, "key", framer->key_offset, framer->key_size, framer->big_key);
    if (!status)
        status = settle_field(framer, "time", framer->time_offset, framer->time_size,
                              framer->big_time || framer->time_unit_ns);
    framer->time_unit_ns = RK_MAX(framer->time_unit_ns, 1);
    return status;
}

static int settle_coded(struct rk_framer *framer, bool on_datagram_socket)
{
    if (on_datagram_socket || framer->kind || framer->min_length || framer->prefix_size ||
        framer->little_prefix)
        return rk_fail(-EINVAL, "a decoder or an encoder goes with no framing, prefix or "
                                "min_length, and not with datagrams");
    framer->record_size = framer->record_size ? framer->record_size : USUAL_LONGEST_CODED;
    return settle_fields(framer);
}

int rk_framer_settle(struct rk_framer *framer, bool on_datagram_socket)
{
    if (framer->is_coded)
        return settle_coded(framer, on_datagram_socket);
    if ((unsigned)framer->kind > RK_FRAME_LINES)
        return rk_fail(-EINVAL, "there is no framing %u", (unsigned)framer->kind);
    if (framer->kind == RK_FRAME_DEFAULT)
        framer->kind = on_datagram_socket ? RK_FRAME_DATAGRAMS : RK_FRAME_FIXED;
    if (on_datagram_socket != (framer->kind == RK_FRAME_DATAGRAMS))
        return rk_fail(-EINVAL,
                       "RK_FRAME_DATAGRAMS is for datagram sockets, and their only framing");
    int status = settle_sizes(framer);
    return status ? status : settle_fields(framer);
}

bool rk_framer_is_plain(const struct rk_framer *framer)
{
    return framer->kind == RK_FRAME_FIXED && framer->record_size == framer->stride;
}

bool rk_framer_is_in_place(const struct rk_framer *framer)
{
    return rk_framer_is_plain(framer) ||
           (framer->kind == RK_FRAME_SAMPLES && framer->stride % framer->record_size == 0);
}

size_t rk_framer_longest(const struct rk_framer *framer)
{
    if (framer->is_coded)
        return framer->record_size;
    return (size_t)framer->stride +
           (framer->kind == RK_FRAME_LINES ? RK_LINE_OVERHEAD : framer->prefix_size);
}

static uint64_t read_number(const char *bytes, uint32_t size, bool big_endian)
{
    uint64_t number = 0;
    for (uint32_t at = 0; at < size; at++)
        number = number << 8 | (unsigned char)bytes[big_endian ? at : size - 1 - at];
    return number;
}

uint64_t rk_framer_key(const struct rk_framer *framer, const char *message)
{
    return framer->key_size
               ? read_number(message + framer->key_offset, framer->key_size, framer->big_key)
               : framer->key;
}

int rk_framer_time(const struct rk_framer *framer, const char *message, int64_t *time)
{
    uint64_t field =
        read_number(message + framer->time_offset, framer->time_size, framer->big_time);
    if (!__builtin_mul_overflow(field, framer->time_unit_ns, time))
        return 0;
    return rk_fail(-ERANGE,
                   "a time field says %" PRIu64 ", which in units of %" PRId64
                   " ns does not fit 63 "
                   "bits; is the field %u bytes at offset %u, %s-endian?",
                   field, framer->time_unit_ns, framer->time_size, framer->time_offset,
                   framer->big_time ? "big" : "little");
}

uint64_t rk_framer_prefixed_length(const struct rk_framer *framer, const char *bytes)
{
    return read_number(bytes, framer->prefix_size, !framer->little_prefix);
}

/* The length of the message that the bytes start with. They hold its prefix, if it has one. */
static uint64_t front_length(const struct rk_framer *framer, const char *bytes, size_t length)
{
    if (framer->kind == RK_FRAME_PREFIXED)
        return rk_framer_prefixed_length(framer, bytes);
    if (framer->kind == RK_FRAME_FIXED || length < framer->record_size)
        return framer->record_size;
    return RK_MIN(length, framer->stride) / framer->record_size * framer->record_size;
}

int rk_framer_look(const struct rk_framer *framer, const char *bytes, size_t length)
{
    if (framer->kind == RK_FRAME_LINES)
        return rk_lines_look(framer, bytes, length);
    if (length < framer->prefix_size)
        return 0;
    uint64_t wanted = front_length(framer, bytes, length);
    if (wanted > framer->stride)
        return rk_fail(-EMSGSIZE,
                       "a length prefix says %" PRIu64 " bytes, and the actor takes at most %u; is "
                       "the prefix %u bytes, %s-endian?",
                       wanted, framer->stride, framer->prefix_size,
                       framer->little_prefix ? "little" : "big");
    if (wanted < framer->min_length)
        return rk_fail(-EBADMSG,
                       "a length prefix says %" PRIu64 " bytes, and a record needs at least %u",
                       wanted, framer->min_length);
    return wanted <= length - framer->prefix_size;
}

uint64_t rk_framer_count(const struct rk_framer *framer, const char *bytes, size_t length)
{
    uint64_t count = 0;
    if (framer->kind == RK_FRAME_LINES)
        return rk_lines_count(framer, bytes, length);
    for (size_t used = 0; rk_framer_look(framer, bytes + used, length - used) > 0; count++)
        used += framer->prefix_size + front_length(framer, bytes + used, length - used);
    return count;
}

size_t rk_framer_cut(const struct rk_framer *framer, const char *bytes, size_t length,
                     struct rk_intake *batch)
{
    size_t used = 0, count = 0;
    if (framer->kind == RK_FRAME_LINES)
        return rk_lines_cut(framer, bytes, length, batch);
    if (bytes == batch->messages && rk_framer_is_plain(framer) && !batch->keys && !batch->lengths) {
        batch->count = RK_MIN(length / framer->stride, batch->room);
        return batch->count * framer->stride;
    }
    for (; count < batch->room && length - used >= framer->prefix_size; count++) {
        uint64_t wanted = front_length(framer, bytes + used, length - used);
        const char *record = bytes + used + framer->prefix_size;
        char *message = batch->messages + count * framer->stride;
        if (wanted > framer->stride || wanted < framer->min_length ||
            wanted > length - used - framer->prefix_size)
            break;
        if (message != record)
            memcpy(message, record, wanted);
        if (batch->keys)
            batch->keys[count] = rk_framer_key(framer, record);
        if (batch->lengths)
            batch->lengths[count] = (uint32_t)wanted;
        used += framer->prefix_size + wanted;
    }
    batch->count = count;
    return used;
}

int rk_framer_end(const struct rk_framer *framer, const char *bytes, size_t length)
{
    if (!length)
        return 0;
    if (framer->is_coded)
        return rk_fail(-EBADMSG, "the input ends inside a record, after %zu bytes", length);
    if (framer->kind == RK_FRAME_LINES)
        return rk_fail(-EBADMSG, "the connection ends inside a line, after %zu bytes", length);
    if (length < framer->prefix_size)
        return rk_fail(-EBADMSG, "the input ends inside a length prefix, after %zu of its %u bytes",
                       length, framer->prefix_size);
    return rk_fail(-EBADMSG, "the input ends inside a %s, after %zu of its %" PRIu64 " bytes",
                   framer->kind == RK_FRAME_SAMPLES ? "sample" : "record",
                   length - framer->prefix_size, front_length(framer, bytes, length));
}

int rk_framer_check_output(const struct rk_framer *framer, const char *message, uint32_t length)
{
    if (framer->kind == RK_FRAME_LINES && memchr(message, '\n', length))
        return rk_fail(-EMSGSIZE, "an output holds LF, and so is not one line; the sink adds the "
                                  "LF, and RK_FRAME_SAMPLES writes text as it is");
    if (framer->kind == RK_FRAME_FIXED && length != framer->record_size)
        return rk_fail(-EMSGSIZE,
                       "an output has %u bytes, and a record %u; for outputs of several lengths "
                       "use RK_FRAME_PREFIXED or RK_FRAME_SAMPLES",
                       length, framer->record_size);
    if (framer->kind == RK_FRAME_SAMPLES && length % framer->record_size)
        return rk_fail(-EMSGSIZE, "an output of %u bytes is no whole number of %u-byte samples",
                       length, framer->record_size);
    if (framer->kind == RK_FRAME_PREFIXED && framer->prefix_size < sizeof length &&
        length >> 8 * framer->prefix_size)
        return rk_fail(-EMSGSIZE, "an output of %u bytes is too long for a %u-byte prefix", length,
                       framer->prefix_size);
    return 0;
}

size_t rk_framer_output_size(const struct rk_framer *framer, const char *message, uint32_t length)
{
    return framer->kind == RK_FRAME_LINES ? (size_t)rk_line_length(message, length) + 1
                                          : (size_t)framer->prefix_size + length;
}

size_t rk_framer_put(const struct rk_framer *framer, const char *message, uint32_t length,
                     char *bytes)
{
    if (framer->kind == RK_FRAME_LINES) {
        length = rk_line_length(message, length);
        memcpy(bytes, message, length);
        bytes[length] = '\n';
        return (size_t)length + 1;
    }
    uint32_t size = framer->prefix_size;
    for (uint32_t at = 0; at < size; at++)
        bytes[framer->little_prefix ? at : size - 1 - at] = (char)((uint64_t)length >> 8 * at);
    memcpy(bytes + size, message, length);
    return (size_t)size + length;
}
