/* What the parts of the parser share. */
#ifndef GPUSIM_PARSER_H
#define GPUSIM_PARSER_H

#include "base/map.h"
#include "ptx/syntax.h"

/* Until `function_finish`, registers are numbered within their function. */
enum { FRAME_REGISTER = 1, FIRST_REGISTER };

enum symbol_kind {
    SYMBOL_REGISTER,
    SYMBOL_WIDE_REGISTER, /* 128 bits, held in two */
    SYMBOL_PREDICATE,
    SYMBOL_GLOBAL,
    SYMBOL_SHARED,
    SYMBOL_FRAME,
    SYMBOL_KERNEL_PARAMETER,
    SYMBOL_FUNCTION,
    SYMBOL_TABLE,
};

struct symbol {
    struct token name;
    enum symbol_kind kind;
    uint64_t value; /* a number, an address or an offset */
    uint32_t size;
    uint32_t count; /* of registers declared as %name<count> */
};

/* A label's definition, or a use of it. Braces nest, and each pair has its own labels. */
struct label {
    struct token name;
    uint32_t nest, instruction, table_entry;
};

struct parser {
    struct lexer lexer;
    struct module *module;
    struct map constants;
    struct symbol *symbols;
    uint32_t symbol_count, shared_end;
    bool out_of_memory;

    struct function *function;
    struct label *labels, *jumps;
    struct token *table_entries;
    uint32_t *outer_nests;
    uint32_t label_count, jump_count, table_entry_count, nest_count, nest;
    uint32_t register_count, frame_size, source_file, source_line;
};

/* What precedes a name in a declaration, and the name. */
struct declaration {
    struct token name;
    enum type type;
    uint32_t alignment;
    uint64_t size;
};

struct symbol *symbol_add(struct parser *parser, struct token name, enum symbol_kind kind,
                          uint64_t value);

/* Gives a copy, whose value is that of the very register for one of a numbered set. */
bool symbol_find(const struct parser *parser, struct token name, struct symbol *found);

struct declaration parse_declaration(struct parser *parser);
void parse_registers(struct parser *parser);
void parse_shared_variable(struct parser *parser, bool is_extern);
void parse_global_variable(struct parser *parser, bool is_constant);
struct span add_to_frame(struct parser *parser, struct declaration declaration);

/* The bits of a literal, as `type` holds it. */
uint64_t parse_literal(struct parser *parser, enum type type);

void parse_instruction(struct parser *parser, struct token first);
struct instruction blank_instruction(const struct parser *parser, uint32_t line);

/* Orders the instructions, and packs the registers into the module's. */
void function_finish(struct module *module, struct function *function, uint32_t register_count);

/* Adds up the shared memory and the stack that a kernel can reach. */
void kernel_measure(const struct module *module, struct function *kernel);

#endif
