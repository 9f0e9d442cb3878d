/* The words that a consumer across the bus, or in another block, polls.
 *
 * Word 0 is the index, written after a fence: records below it are whole in the ring. The others
 * are the inline record, a copy of a lone record. Each holds 32 bits of it and, above them, the low
 * half of the position after it. They need no fence, as the copy counts only if every tag is the
 * one expected. The producer rewrites them all often enough that no tag gets old enough to repeat.
 *
 * A payload shares the first 128 bytes with the extras, unless its ring is a wide one. Then it has
 * words of its own behind them. A short payload of a type of up to RK_INLINE_MOST_BYTES is padded
 * with zeros to that type's size, so that the consumer need not do it. */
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
    RK_NARROW_BYTES = 32, /* leaves room for two extras */
    RK_INLINE_MOST_BYTES = 256,
    RK_INLINE_MOST_WORDS = RK_DOORBELL_WORDS + RK_INLINE_MOST_BYTES / 4,
    /* Words after those that are polled: */
    RK_DOORBELL_CONTROLS = RK_INLINE_MOST_WORDS,
    RK_DOORBELL_LOG_LENGTH, /* tagged: how many choices the host must see before it takes the copy
                             */
    RK_DOORBELL_SAVED,      /* between blocks: the last epoch in which the producer saved */
    RK_DOORBELL_ALL_WORDS,

    /* The header is the record's mark, with its length above that. It borrows two bits: */
    RK_HEADER_NAMES_LOG = RK_HAS(RK_EXTRA_DEADLINE), /* in a reply, which has no deadline */
    RK_HEADER_WHOLE = 4, /* there is an inline record; no kind that may be one has this bit */
    RK_HEADER_LENGTH_SHIFT = RK_MARK_LAP_SHIFT
};

static_assert((int)RK_RECORD_END <= (int)RK_HEADER_WHOLE, "the header needs this bit of the kind");

/* The words of payload behind the first 128 bytes; 0 unless the ring is wide. */
RK_FOLDABLE uint32_t rk_wide_words(uint64_t stride)
{
    return stride > RK_NARROW_BYTES && stride <= RK_INLINE_MOST_BYTES ? (uint32_t)(stride + 3) / 4
                                                                      : 0;
}

RK_INLINE uint32_t rk_doorbell_payload_word(uint32_t stride)
{
    return rk_wide_words(stride) ? RK_DOORBELL_WORDS : RK_DOORBELL_DATA;
}

RK_INLINE uint32_t rk_extras_up_to(uint32_t mark, int extra)
{
    uint32_t bits = (mark >> RK_MARK_EXTRA_SHIFT) & ((2u << extra) - 1);
#if RK_ON_GPU
    return __popc(bits);
#else
    return (bits & 1) + (bits >> 1 & 1) + (bits >> 2 & 1) + (bits >> 3);
#endif
}

/* The first of the two words of an extra that the record has. */
RK_INLINE uint32_t rk_doorbell_extra_word(uint32_t mark, int extra)
{
    return RK_DOORBELL_WORDS - 2 * rk_extras_up_to(mark, extra);
}

RK_INLINE bool rk_fits_doorbell(uint32_t length, uint32_t mark, uint32_t stride)
{
    const uint32_t padded = stride <= RK_NARROW_BYTES ? stride : length;
    return rk_wide_words(stride) ||
           padded + 8 * rk_extras_up_to(mark, RK_EXTRA_COUNT - 1) <= RK_DOORBELL_BYTES;
}

/* `mark` has no stamp. */
RK_INLINE uint32_t rk_header_of(uint32_t length, uint32_t mark)
{
    return mark | RK_HEADER_WHOLE | length << RK_HEADER_LENGTH_SHIFT;
}

/* 0 if the record does not fit. The end of a stream never does: statistics must arrive first. */
RK_INLINE uint32_t rk_doorbell_header(rk_envelope record, uint32_t stride)
{
    if (record.length >> (32 - RK_HEADER_LENGTH_SHIFT) ||
        (record.mark & RK_MARK_KIND) >= RK_RECORD_END ||
        !rk_fits_doorbell(rk_payload_length(record), record.mark, stride))
        return 0;
    return rk_header_of(record.length, record.mark & ~RK_MARK_STAMP);
}

RK_INLINE uint64_t rk_doorbell_word(uint64_t position, uint32_t data)
{
#if RK_ON_GPU /* nvcc would spend three instructions on the shift */
    uint64_t word;
    asm("mov.b64 %0, {%1, %2};" : "=l"(word) : "r"(data), "r"((uint32_t)position + 1));
    return word;
#else
    return (position + 1) << 32 | data;
#endif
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
                           data[RK_DOORBELL_HEADER] & ((1u << RK_HEADER_LENGTH_SHIFT) - 1) &
                               ~(uint32_t)RK_HEADER_WHOLE };
    return record;
}

#endif
