/* Splits PTX into words, strings and single marks. A dot begins a new word. */
#ifndef GPUSIM_LEXER_H
#define GPUSIM_LEXER_H

#include "base/support.h"

struct token {
    const char *text;
    uint32_t length, line; /* the length is 0 at the end */
};

struct lexer {
    struct token token; /* the next to be taken */
    const char *rest;
    uint32_t line;
};

void lexer_start(struct lexer *lexer, const char *text);
struct token lexer_take(struct lexer *lexer);
bool lexer_accept(struct lexer *lexer, const char *text);
void lexer_expect(struct lexer *lexer, const char *text);
uint64_t lexer_integer(struct lexer *lexer);
void lexer_skip_line(struct lexer *lexer, uint32_t line);
void lexer_skip_past(struct lexer *lexer, const char *text);

bool token_is(struct token token, const char *text);
bool tokens_equal(struct token a, struct token b);
bool read_short_decimal(struct token token, uint64_t *value);
bool token_is_number(struct token token);

/* Dies, quoting the line that holds the token. */
_Noreturn void reject(struct token token, const char *problem);

#endif
