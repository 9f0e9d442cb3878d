/* The 128 bytes that a consumer across the bus polls.
 *
 * Word 0 is the index, written after a fence: records below it are whole in the ring. The others
 * each hold 32 bits of the newest record and, above them, the low half of the position after it.
 * They need no fence, as the copy counts only if every tag is the one expected. Every publication
 * rewrites them all, so no tag gets old enough to repeat. */
#ifndef RK_DEVICE_DOORBELL_H
#define RK_DEVICE_DOORBELL_H

#include "wire.h"

enum {
    RK_DOORBELL_INDEX,
    RK_DOORBELL_HEADER,
    RK_DOORBELL_KEY,
    RK_DOORBELL_DATA = RK_DOORBELL_KEY + 2, /* the payload from here up, extras from the end down */
    RK_DOORBELL_WORDS = 16,
    RK_DOORBELL_BYTES = 4 * (RK_DOORBELL_WORDS - RK_DOORBELL_DATA),
    /* Words after those that are polled: */
    RK_DOORBELL_CONTROLS = RK_DOORBELL_WORDS,
    RK_DOORBELL_CHOICES, /* tagged: how many choices the host must see before it takes the copy */
    RK_DOORBELL_SAVED,   /* between blocks: the last epoch in which the producer saved */
    RK_DOORBELL_ALL_WORDS,
    RK_HEADER_CHOICES = RK_HAS(RK_EXTRA_DEADLINE), /* in a reply, which has no deadline */
    RK_HEADER_WHOLE = 1 << RK_MARK_LAP_SHIFT,      /* the copy is the whole record */
    RK_HEADER_LENGTH_SHIFT = RK_MARK_LAP_SHIFT + 1
};

RK_INLINE uint32_t rk_extras_up_to(uint32_t mark, int extra)
{
    uint32_t bits = (mark >> RK_MARK_EXTRA_SHIFT) & ((2u << extra) - 1);
    return (bits & 1) + (bits >> 1 & 1) + (bits >> 2 & 1) + (bits >> 3);
}

/* The first of the two words of an extra that the record has. */
RK_INLINE uint32_t rk_doorbell_extra_word(uint32_t mark, int extra)
{
    return RK_DOORBELL_WORDS - 2 * rk_extras_up_to(mark, extra);
}

/* 0 if the record does not fit. The end of a stream never does: statistics must arrive first. */
RK_INLINE uint32_t rk_doorbell_header(rk_envelope record)
{
    uint32_t bytes =
        rk_payload_length(record) + 8 * rk_extras_up_to(record.mark, RK_EXTRA_COUNT - 1);
    if (bytes > RK_DOORBELL_BYTES || record.length > UINT8_MAX ||
        (record.mark & RK_MARK_KIND) >= RK_RECORD_END)
        return 0;
    return (record.mark & ~(uint32_t)RK_MARK_LAP) | RK_HEADER_WHOLE |
           record.length << RK_HEADER_LENGTH_SHIFT;
}

RK_INLINE uint64_t rk_doorbell_word(uint64_t position, uint32_t data)
{
    return (position + 1) << 32 | data;
}

RK_INLINE bool rk_doorbell_word_is_of(uint64_t word, uint64_t position)
{
    return (uint32_t)(word >> 32) == (uint32_t)(position + 1);
}

RK_INLINE uint64_t rk_doorbell_pair(const uint32_t *data, uint32_t word)
{
    return (uint64_t)data[word + 1] << 32 | data[word];
}

/* `data` holds the low halves of all the words. */
RK_INLINE rk_envelope rk_doorbell_envelope(const uint32_t *data)
{
    rk_envelope record = { rk_doorbell_pair(data, RK_DOORBELL_KEY),
                           data[RK_DOORBELL_HEADER] >> RK_HEADER_LENGTH_SHIFT,
                           data[RK_DOORBELL_HEADER] & (RK_HEADER_WHOLE - 1) };
    return record;
}

#endif
