#include "text.h"

/* Returns how many bytes the first character has. A byte that is not UTF-8 stands alone. */
static size_t character_size(const unsigned char *text, size_t length)
{
    const size_t size = *text < 0xC2 || *text > 0xF4 ? 1 : 2 + (*text >= 0xE0) + (*text >= 0xF0);
    for (size_t i = 1; i < size; i++)
        if (i == length || (text[i] & 0xC0) != 0x80)
            return 1;
    return size;
}

/* The controls from 0x80 to 0x9F are one byte in Latin-1, and follow 0xC2 in UTF-8. */
static bool is_control(const unsigned char *character, size_t size)
{
    const unsigned char code = size == 2 && *character == 0xC2 ? character[1] : *character;
    return (code < 0x20 && code != '\t' && code != '\n') || (code >= 0x7F && code <= 0x9F);
}

void print_text(FILE *file, const char *text, size_t length, bool in_quotes)
{
    for (const unsigned char *at = (const unsigned char *)text, *end = at + length; at < end;) {
        size_t size = character_size(at, (size_t)(end - at));
        const bool escaped = is_control(at, size) || (*at == '\\' && at + 1 < end && at[1] == 'x');
        if (in_quotes && *at == '"')
            fputc('"', file);
        for (; size > 0; size--, at++)
            fprintf(file, escaped ? "\\x%02X" : "%c", *at);
    }
}
