#include "tags.h"

#include <endian.h>
#include <string.h>

/* A Lyrics3 tag states its size only at its end, which has to be searched for. */
enum { ID3V1_BYTES = 128, MOST_LYRICS3_BYTES = 128 << 10 };

/* Returns 0 if no tag starts there. */
static sf_count_t tag_size(const file_view *view, sf_count_t offset)
{
    static unsigned char tag[MOST_LYRICS3_BYTES];
    const sf_count_t length = offset < 0 ? 0 : file_view_peek(view, offset, tag, sizeof tag);
    if (length >= ID3V1_BYTES && memcmp(tag, "TAG", 3) == 0)
        return ID3V1_BYTES;
    if (length >= 10 && memcmp(tag, "ID3", 3) == 0) {
        /* The size has seven bits in each byte, and leaves out the header and any footer. */
        const bool has_footer = tag[5] & 0x10;
        return (has_footer ? 20 : 10) + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9]);
    }
    if (length >= 32 && memcmp(tag, "APETAGEX", 8) == 0) {
        uint32_t after_header;
        memcpy(&after_header, tag + 12, 4);
        return 32 + (sf_count_t)le32toh(after_header);
    }
    if (length >= 11 && memcmp(tag, "LYRICSBEGIN", 11) == 0)
        for (sf_count_t end = 20; end <= length; end++)
            if (memcmp(tag + end - 9, "LYRICSEND", 9) == 0 ||
                memcmp(tag + end - 9, "LYRICS200", 9) == 0)
                return end;
    return 0;
}

static sf_count_t skip_zeros(const file_view *view, sf_count_t offset)
{
    char bytes[4096];
    sf_count_t length;
    while ((length = file_view_peek(view, offset, bytes, sizeof bytes)) > 0)
        for (sf_count_t i = 0; i < length; i++, offset++)
            if (bytes[i] != 0)
                return offset;
    return offset;
}

bool ends_in_id3v1(const file_view *view)
{
    return tag_size(view, view->size - ID3V1_BYTES) == ID3V1_BYTES;
}

bool only_tags_follow(const file_view *view, sf_count_t offset, bool with_padding)
{
    if (with_padding)
        offset = skip_zeros(view, offset);
    for (sf_count_t start = offset; start > offset - ID3V1_BYTES; start--) {
        sf_count_t end = start;
        for (sf_count_t size; (size = tag_size(view, end)) > 0;)
            end = skip_zeros(view, end + size);
        if (end == view->size)
            return true;
    }
    return false;
}
