#include "ptx/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool in_word(char c)
{
    return (uint8_t)((c | 0x20) - 'a') < 26 || (uint8_t)(c - '0') < 10 || c == '_' || c == '$';
}

static const char *skip_blanks(const char *at, uint32_t *line)
{
    for (;;) {
        if (isspace((unsigned char)*at)) {
            *line += *at++ == '\n';
        } else if (at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            for (at += 2; *at && !(at[0] == '*' && at[1] == '/'); at++)
                *line += *at == '\n';
            at += *at ? 2 : 0;
        } else {
            return at;
        }
    }
}

static const char *token_end(const char *at)
{
    if (*at == '\0')
        return at;
    if (*at == '"') {
        at += 1 + strcspn(at + 1, "\"\n");
        return at + (*at == '"');
    }
    if (isdigit((unsigned char)*at)) {
        while (in_word(*at) || *at == '.')
            at++;
        return at;
    }
    if (!in_word(*at) && *at != '.' && *at != '%')
        return at + 1;
    for (at++;; at++) {
        if (at[0] == ':' && at[1] == ':')
            at++;
        else if (!in_word(*at))
            return at;
    }
}

struct token lexer_take(struct lexer *lexer)
{
    struct token taken = lexer->token;
    if (taken.text && taken.length == 0)
        reject(taken, "unexpected end");
    const char *begin = skip_blanks(lexer->rest, &lexer->line);
    lexer->rest = token_end(begin);
    lexer->token = (struct token){ begin, lexer->rest - begin, lexer->line };
    return taken;
}

void lexer_start(struct lexer *lexer, const char *text)
{
    *lexer = (struct lexer){ .rest = text, .line = 1 };
    lexer_take(lexer);
}

bool lexer_accept(struct lexer *lexer, const char *text)
{
    if (!token_is(lexer->token, text))
        return false;
    lexer_take(lexer);
    return true;
}

void lexer_expect(struct lexer *lexer, const char *text)
{
    char problem[64];
    if (!lexer_accept(lexer, text))
        reject(lexer->token, format_text(problem, sizeof problem, "expected \"%s\"", text));
}

bool read_short_decimal(struct token token, uint64_t *value)
{
    enum { MOST_DIGITS = 18 };
    uint32_t digits = 0;
    for (*value = 0; digits < token.length && (uint8_t)(token.text[digits] - '0') < 10; digits++)
        *value = *value * 10 + (token.text[digits] - '0');
    return digits == token.length && digits > 0 && digits <= MOST_DIGITS;
}

uint64_t lexer_integer(struct lexer *lexer)
{
    bool negative = lexer_accept(lexer, "-");
    struct token token = lexer_take(lexer);
    uint64_t value;
    if (read_short_decimal(token, &value) && (token.text[0] != '0' || token.length == 1))
        return negative ? -value : value;
    char *end;
    value = strtoull(token.text, &end, 0);
    if (!token_is_number(token) || end + (*end == 'U') != token.text + token.length)
        reject(token, "expected an integer");
    return negative ? -value : value;
}

void lexer_skip_line(struct lexer *lexer, uint32_t line)
{
    if (lexer->token.length == 0 || lexer->token.line != line)
        return;
    lexer->rest += strcspn(lexer->rest, "\n");
    lexer_take(lexer);
}

void lexer_skip_past(struct lexer *lexer, const char *text)
{
    while (!lexer_accept(lexer, text))
        lexer_take(lexer);
}

bool token_is(struct token token, const char *text)
{
    uint32_t same = 0;
    while (same < token.length && token.text[same] == text[same])
        same++;
    return same == token.length && text[same] == '\0';
}

bool tokens_equal(struct token a, struct token b)
{
    if (a.length != b.length)
        return false;
    /* From the back, where generated names differ. */
    uint32_t left = a.length;
    while (left > 0 && a.text[left - 1] == b.text[left - 1])
        left--;
    return left == 0;
}

bool token_is_number(struct token token)
{
    return isdigit((unsigned char)token.text[0]);
}

void reject(struct token token, const char *problem)
{
    const char *begin = token.text;
    while (token.line > 1 && begin[-1] != '\n')
        begin--;
    begin += strspn(begin, " \t");
    die("PTX line %u: %s at \"%.*s\": %.*s", token.line, problem, (int)token.length, token.text,
        (int)smaller(strcspn(begin, "\n"), 200), begin);
}
