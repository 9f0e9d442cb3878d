/* Names: registers, variables and their initial values. */
#include "memory/ranges.h"
#include "ptx/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct symbol *symbol_add(struct parser *parser, struct token name, enum symbol_kind kind,
                          uint64_t value)
{
    struct symbol *symbol = APPEND(parser->symbols, parser->symbol_count);
    *symbol = (struct symbol){ .name = name, .kind = kind, .value = value };
    return symbol;
}

bool symbol_find(const struct parser *parser, struct token name, struct symbol *found)
{
    struct token stem = name;
    while (stem.length > 0 && isdigit((unsigned char)stem.text[stem.length - 1]))
        stem.length--;
    struct token digits = { name.text + stem.length, name.length - stem.length, name.line };
    uint64_t number;
    if (!read_short_decimal(digits, &number))
        number = UINT64_MAX;
    for (uint32_t i = parser->symbol_count; i-- > 0;) {
        const struct symbol *symbol = &parser->symbols[i];
        if (symbol->count ? number < symbol->count && tokens_equal(symbol->name, stem)
                          : tokens_equal(symbol->name, name)) {
            *found = *symbol;
            if (symbol->count)
                found->value += number * (symbol->kind == SYMBOL_WIDE_REGISTER ? 2 : 1);
            return true;
        }
    }
    return false;
}

static enum type parse_type(struct lexer *lexer)
{
    struct token token = lexer_take(lexer);
    enum type type = type_named((struct token){ token.text + 1, token.length - 1, token.line });
    if (token.text[0] != '.' || type == TYPE_NONE)
        reject(token, "type not implemented");
    return type;
}

struct declaration parse_declaration(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct declaration declared = { 0 };
    if (lexer_accept(lexer, ".align"))
        declared.alignment = lexer_integer(lexer);
    declared.type = parse_type(lexer);
    declared.size = type_size(declared.type);
    declared.alignment = larger(larger(declared.alignment, declared.size), 1);
    if (lexer_accept(lexer, ".ptr")) {
        (void)lexer_accept(lexer, ".global");
        if (lexer_accept(lexer, ".align"))
            lexer_integer(lexer);
    }
    declared.name = lexer_take(lexer);
    while (lexer_accept(lexer, "[")) {
        declared.size *= token_is(lexer->token, "]") ? 0 : lexer_integer(lexer);
        lexer_expect(lexer, "]");
    }
    return declared;
}

void parse_registers(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    enum type type = parse_type(lexer);
    enum symbol_kind kind = type == TYPE_PRED   ? SYMBOL_PREDICATE
                            : type == TYPE_B128 ? SYMBOL_WIDE_REGISTER
                                                : SYMBOL_REGISTER;
    uint32_t *used = type == TYPE_PRED ? &parser->module->predicate_count : &parser->register_count;
    do {
        struct symbol *symbol = symbol_add(parser, lexer_take(lexer), kind, *used);
        if (lexer_accept(lexer, "<")) {
            symbol->count = lexer_integer(lexer);
            lexer_expect(lexer, ">");
        }
        *used += larger(symbol->count, 1) * (type == TYPE_B128 ? 2 : 1);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ";");
}

struct span add_to_frame(struct parser *parser, struct declaration declaration)
{
    struct function *function = parser->function;
    struct span span = { round_up(parser->frame_size, declaration.alignment), declaration.size };
    parser->frame_size = span.offset + span.size;
    function->frame_size = larger(function->frame_size, parser->frame_size);
    function->frame_alignment = larger(function->frame_alignment, declaration.alignment);
    symbol_add(parser, declaration.name, SYMBOL_FRAME, span.offset)->size = span.size;
    return span;
}

/* Each static variable has one address throughout the module, whichever kernel uses it. */
void parse_shared_variable(struct parser *parser, bool is_extern)
{
    struct declaration declared = parse_declaration(parser);
    lexer_expect(&parser->lexer, ";");
    if (is_extern) {
        symbol_add(parser, declared.name, SYMBOL_SHARED, DYNAMIC_SHARED_BASE);
        return;
    }
    uint64_t offset = round_up(parser->shared_end, declared.alignment);
    if (offset + declared.size > DYNAMIC_SHARED_BASE)
        reject(declared.name, "too much static shared memory in one module");
    parser->shared_end = offset + declared.size;
    symbol_add(parser, declared.name, SYMBOL_SHARED, offset)->size = declared.size;
}

static uint64_t float_literal_bits(double value, enum type type)
{
    uint64_t bits = 0;
    float narrow = (float)value;
    if (type == TYPE_F32)
        memcpy(&bits, &narrow, sizeof narrow);
    else
        memcpy(&bits, &value, sizeof value);
    return bits;
}

uint64_t parse_literal(struct parser *parser, enum type type)
{
    struct lexer *lexer = &parser->lexer;
    bool negative = lexer_accept(lexer, "-");
    struct token token = lexer->token;
    int form = token.length > 2 && token.text[0] == '0' ? tolower(token.text[1]) : 0;
    double value;
    if (form == 'f') {
        uint32_t bits = strtoul(lexer_take(lexer).text + 2, NULL, 16) ^ (uint32_t)negative << 31;
        float narrow;
        memcpy(&narrow, &bits, sizeof narrow);
        return type == TYPE_F64 ? float_literal_bits(narrow, type) : bits;
    }
    if (form == 'd') {
        uint64_t bits = strtoull(lexer_take(lexer).text + 2, NULL, 16);
        memcpy(&value, &bits, sizeof value);
    } else if (memchr(token.text, '.', token.length)) {
        value = strtod(lexer_take(lexer).text, NULL);
    } else {
        uint64_t integer = lexer_integer(lexer);
        return negative ? -integer : integer;
    }
    return float_literal_bits(negative ? -value : value, type);
}

/* NAME, generic(NAME), and either plus an offset. */
static uint64_t parse_initial_address(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    bool generic = lexer_accept(lexer, "generic");
    if (generic)
        lexer_expect(lexer, "(");
    struct token name = lexer_take(lexer);
    struct symbol symbol;
    if (!symbol_find(parser, name, &symbol) ||
        (symbol.kind != SYMBOL_GLOBAL && symbol.kind != SYMBOL_FUNCTION))
        reject(name, "expected a variable or a function");
    if (generic)
        lexer_expect(lexer, ")");
    return symbol.value + (lexer_accept(lexer, "+") ? lexer_integer(lexer) : 0);
}

static uint64_t parse_initial_value(struct parser *parser, enum type type)
{
    struct lexer *lexer = &parser->lexer;
    if (!token_is_number(lexer->token) && !token_is(lexer->token, "-"))
        return parse_initial_address(parser);
    uint64_t value = parse_literal(parser, type);
    if (value == 0 || !lexer_accept(lexer, "("))
        return value;
    /* A packed struct holds an address a byte at a time, as MASK(ADDRESS). */
    uint64_t address = parse_initial_address(parser);
    lexer_expect(lexer, ")");
    return (address & value) >> __builtin_ctzll(value);
}

static void parse_initialiser(struct parser *parser, struct declaration declared, uint8_t *memory)
{
    struct lexer *lexer = &parser->lexer;
    unsigned size = type_size(declared.type);
    bool braced = lexer_accept(lexer, "{");
    uint64_t offset = 0;
    do {
        uint64_t value[2] = { parse_initial_value(parser, declared.type) };
        if (offset + size > declared.size)
            reject(declared.name, "too many initial values");
        memcpy(memory + offset, value, size);
        offset += size;
    } while (braced && lexer_accept(lexer, ","));
    if (braced)
        lexer_expect(lexer, "}");
}

void parse_global_variable(struct parser *parser, bool is_constant)
{
    struct module *module = parser->module;
    struct declaration declared = parse_declaration(parser);
    struct range *range =
        range_allocate(module->device, larger(declared.size, 1), declared.alignment);
    if (!range) {
        parser->out_of_memory = true;
        return;
    }
    range->is_constant = range->is_read_only = is_constant;
    range_set(range, 0, range->size, 0);
    *APPEND(module->variables, module->variable_count) =
        (struct variable){ copy_text(declared.name.text, declared.name.length), range };
    symbol_add(parser, declared.name, SYMBOL_GLOBAL, range->address);
    if (lexer_accept(&parser->lexer, "="))
        parse_initialiser(parser, declared, range->memory);
    lexer_expect(&parser->lexer, ";");
}
