#include "text.h"

#include <string.h>

#include "program.h"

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

/* Writes the character at `*at`, moves past it, and returns how many bytes it wrote. */
static size_t escape_character(char *to, const unsigned char **at, const unsigned char *end)
{
    static const char digits[] = "0123456789ABCDEF";
    const unsigned char *byte = *at;
    const size_t size = character_size(byte, (size_t)(end - byte));
    const bool escaped =
        is_control(byte, size) || (*byte == '\\' && byte + 1 < end && byte[1] == 'x');
    size_t length = 0;
    for (*at += size; byte < *at; byte++) {
        if (escaped) {
            to[length++] = '\\';
            to[length++] = 'x';
            to[length++] = digits[*byte >> 4];
        }
        to[length++] = (char)(escaped ? digits[*byte & 15] : *byte);
    }
    return length;
}

void print_text(FILE *file, const char *text, size_t length)
{
    char escaped[4 * LONGEST_ESCAPE];
    for (const unsigned char *at = (const unsigned char *)text, *end = at + length; at < end;)
        fwrite(escaped, 1, escape_character(escaped, &at, end), file);
}

/* Readers such as libcsv drop the blanks around a bare field. */
static bool needs_quotes(const char *text, size_t length)
{
    return length > 0 && (strcspn(text, ",\"\r\n") != length || strchr(" \t", text[0]) ||
                          strchr(" \t", text[length - 1]));
}

/* A spreadsheet runs such a field, unless an apostrophe comes first. Looking past apostrophes gives
 * the texts =1 and '=1 different fields. */
static bool is_formula(const char *text, size_t length)
{
    const size_t start = strspn(text, "' \t\n");
    double number;
    return strspn(text + start, "=+-@") > 0 && !parse_number(text, length, &number);
}

size_t format_field(char *field, const char *text, size_t length)
{
    const bool quoted = needs_quotes(text, length);
    char *to = field;
    if (quoted)
        *to++ = '"';
    if (is_formula(text, length))
        *to++ = '\'';
    for (const unsigned char *at = (const unsigned char *)text, *end = at + length; at < end;) {
        if (*at == '"')
            *to++ = '"';
        to += escape_character(to, &at, end);
    }
    if (quoted)
        *to++ = '"';
    return (size_t)(to - field);
}
