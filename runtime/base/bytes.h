/* Little-endian numbers in files. A reader or writer remembers its first failure, so that a run of
 * fields needs one check. */
#ifndef RK_BASE_BYTES_H
#define RK_BASE_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t rk_decode(const void *at, size_t width)
{
    uint64_t value = 0;
    memcpy(&value, at, width);
    return le64toh(value);
}

static inline void rk_encode(void *at, uint64_t value, size_t width)
{
    value = htole64(value);
    memcpy(at, &value, width);
}

struct rk_reader {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

/* NULL after an overrun. */
static inline const uint8_t *rk_get_bytes(struct rk_reader *reader, uint64_t size)
{
    reader->overrun |= size > reader->left;
    if (reader->overrun)
        return NULL;
    reader->at += size;
    reader->left -= size;
    return reader->at - size;
}

static inline uint64_t rk_get(struct rk_reader *reader, size_t width)
{
    const uint8_t *at = rk_get_bytes(reader, width);
    return at ? rk_decode(at, width) : 0;
}

static inline uint32_t rk_get32(struct rk_reader *reader)
{
    return (uint32_t)rk_get(reader, 4);
}

/* Zero it, and free() its `bytes`. */
struct rk_writer {
    uint8_t *bytes;
    size_t size, capacity;
    bool out_of_memory;
};

bool rk_writer_grow(struct rk_writer *writer, size_t more);

static inline void rk_put_bytes(struct rk_writer *writer, const void *bytes, size_t size)
{
    if (!size || (size > writer->capacity - writer->size && !rk_writer_grow(writer, size)))
        return;
    memcpy(writer->bytes + writer->size, bytes, size);
    writer->size += size;
}

static inline void rk_put(struct rk_writer *writer, uint64_t value, size_t width)
{
    value = htole64(value);
    rk_put_bytes(writer, &value, width);
}

#endif
