#include "engine/opencl/source.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keywords, types and functions of OpenCL C that a C program may well use as names of its own. */
static const char taken_names[] =
    " constant generic global half kernel local pipe private read_only read_write write_only"
    " uchar uint ulong ushort event_t queue_t sampler_t vec_step"
    " all any barrier bitselect clamp clz cross ctz degrees distance dot fract hadd length mad max"
    " min mix normalize popcount prefetch radians rotate rsqrt select shuffle sign sincos"
    " smoothstep step upsample ";

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$' ||
           (character & 0x80);
}

static bool is_number(const char *text)
{
    return isdigit((unsigned char)text[*text == '.']);
}

static bool is_word(const char *token, size_t length, const char *word)
{
    return length == strlen(word) && !memcmp(token, word, length);
}

static bool is_taken(const char *token, size_t length)
{
    for (const char *at = taken_names; (at = memmem(at, strlen(at), token, length)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* A directive, a quoted literal, a name, a number or one other character. Comments are gone. */
static size_t token_length(const char *text)
{
    size_t length = 1;
    if (*text == '#')
        return strcspn(text, "\n");
    if (*text == '"' || *text == '\'') {
        while (text[length] && text[length] != *text)
            length += text[length] == '\\' && text[length + 1] ? 2 : 1;
        return length + (text[length] != 0);
    }
    while (is_number(text) &&
           (is_word_character(text[length]) || text[length] == '.' ||
            (strchr("eEpP", text[length - 1]) && (text[length] == '+' || text[length] == '-'))))
        length++;
    while (is_word_character(*text) && is_word_character(text[length]))
        length++;
    return length;
}

static bool is_double(const char *token, size_t length)
{
    if (!is_number(token))
        return is_word(token, length, "double");
    const bool is_hexadecimal = tolower((unsigned char)token[1]) == 'x';
    return strcspn(token, is_hexadecimal ? "pP" : ".eE") < length &&
           tolower((unsigned char)token[length - 1]) != 'f';
}

/* `long long` and the suffix LL have 128 bits in OpenCL C, where `long` always has 64. */
static void write_number(FILE *out, const char *token, size_t length)
{
    for (size_t at = 0; at < length; at++)
        if (tolower((unsigned char)token[at]) != 'l' || token[at - 1] != token[at])
            (void)fputc(token[at], out);
}

/* Among the words since the last punctuation. */
struct words_seen {
    bool has_long, has_sign;
};

static bool is_blank(const char *token)
{
    return isspace((unsigned char)*token) || *token == '#';
}

static bool is_sign(const char *token, size_t length)
{
    return is_word(token, length, "signed") || is_word(token, length, "unsigned") ||
           is_word(token, length, "__signed__");
}

static bool sign_follows(const char *text)
{
    for (; is_blank(text) || is_word_character(*text); text += token_length(text))
        if (is_sign(text, token_length(text)))
            return true;
    return false;
}

/* Errors of the stream show when it is closed. Assembly would fail only in the compiler's last
 * pass, which may end the process, so it is made to fail in the first. */
static void write_word(FILE *out, const char *token, size_t length, struct words_seen *seen)
{
    const bool is_long = is_word(token, length, "long");
    if (is_word(token, length, "asm") || is_word(token, length, "__asm__") ||
        is_word(token, length, "__asm"))
        (void)fputs("assembly_cannot_run_on_OpenCL", out);
    else if (!strncmp(token, "__builtin_", strlen("__builtin_")) &&
             !memcmp(token + length - 2, "ll", 2))
        (void)fwrite(token, 1, length - 1, out); /* its form for a long */
    else if (CHAR_MIN == 0 && is_word(token, length, "char") && !seen->has_sign &&
             !sign_follows(token))
        (void)fputs("unsigned char", out); /* as on this host; OpenCL's is signed */
    else if (!(is_long && seen->has_long))
        (void)fprintf(out, "%s%.*s", is_taken(token, length) ? RK_OPENCL_RENAMED : "", (int)length,
                      token);
    seen->has_long |= is_long;
    seen->has_sign |= is_sign(token, length);
}

/* As much of a declaration at file scope as tells a variable from the rest. */
struct declaration {
    int depth; /* of brackets of any kind; only what is outside them counts */
    char last; /* token, or 'a' for a name, or 't' for a keyword that a tag may follow */
    bool is_type, is_constant, is_in_body, is_in_value;
};

static char kind_of_word(struct declaration *now, const char *token, size_t length)
{
    now->is_type |= is_word(token, length, "typedef");
    now->is_constant |= is_word(token, length, "const");
    if (is_word(token, length, "struct") || is_word(token, length, "union") ||
        is_word(token, length, "enum"))
        return 't';
    return now->last == 't' ? ' ' : 'a';
}

/* Takes each token in turn. True for the one after the declarator of a global variable. */
static bool ends_variable(struct declaration *now, const char *token, size_t length)
{
    const char first = *token;
    if (is_blank(token))
        return false;
    if (!now->depth && first == '{')
        now->is_in_body = now->last == ')' && !now->is_type && !now->is_in_value;
    now->depth += !!strchr("([{", first) - !!strchr(")]}", first);
    if (now->depth)
        return false;
    const bool ends = strchr("=,;", first) && (now->last == 'a' || now->last == ']') &&
                      !now->is_type && !now->is_constant && !now->is_in_value;
    now->is_in_value = first == '=' || (now->is_in_value && first != ',');
    now->is_constant &= first != '*' || now->is_in_value; /* it was of what is pointed at */
    now->last = is_word_character(first) ? kind_of_word(now, token, length) : first;
    if (first == ';' || now->is_in_body)
        *now = (struct declaration){ 0 };
    return ends;
}

char *rk_opencl_translate(const char *source, bool has_doubles)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    struct words_seen seen = { 0 };
    struct declaration declaration = { 0 };
    for (size_t length; out && *source; source += length) {
        length = token_length(source);
        if (ends_variable(&declaration, source, length))
            (void)fputs(" __attribute__((unavailable(\"" RK_OPENCL_NO_VARIABLE "\")))", out);
        if (!has_doubles && is_double(source, length)) {
            (void)fputs(RK_OPENCL_NO_DOUBLE, out);
        } else if (is_number(source)) {
            write_number(out, source, length);
        } else if (is_word_character(*source)) {
            write_word(out, source, length, &seen);
        } else {
            (void)fwrite(source, 1, length, out);
            seen = is_blank(source) ? seen : (struct words_seen){ 0 };
        }
    }
    const bool failed = !out || ferror(out);
    if ((out && fclose(out)) || failed) {
        free(text);
        return NULL;
    }
    return text;
}
