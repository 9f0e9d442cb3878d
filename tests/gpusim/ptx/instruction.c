/* Reads one instruction's guard, modifiers and operands, and finds the family that runs it. */
#include "ptx/parser.h"

#include <stdlib.h>

struct instruction blank_instruction(const struct parser *parser, uint32_t line)
{
    return (struct instruction){ .guard = PREDICATE_TRUE,
                                 .line = line,
                                 .source_file = parser->source_file,
                                 .source_line = parser->source_line };
}

static void emit(struct parser *parser, const struct instruction *in)
{
    *APPEND(parser->module->code, parser->module->code_size) = *in;
}

static int32_t constant(struct parser *parser, uint64_t value)
{
    struct module *module = parser->module;
    int32_t *operand = map_insert(&parser->constants, value);
    if (*operand == 0) {
        *operand = ~(int32_t)module->constant_count;
        uint64_t *row = *APPEND(module->constants, module->constant_count);
        for (int lane = 0; lane < WARP_SIZE; lane++)
            row[lane] = value;
    }
    return *operand;
}

static void push(struct parser *parser, struct instruction *in, int32_t operand)
{
    if (in->count == MAX_OPERANDS)
        reject(parser->lexer.token, "instruction not implemented: too many operands");
    in->operands[in->count++] = operand;
}

/* Emits `helper` ahead of the instruction being read, and gives the register that it sets. */
static int32_t computed(struct parser *parser, struct instruction *helper)
{
    helper->operands[0] = (int32_t)parser->register_count++;
    helper->results = 1;
    helper->count = larger(helper->count, 1);
    emit(parser, helper);
    return helper->operands[0];
}

static void note_shared_use(struct function *function, struct symbol symbol)
{
    for (uint32_t i = 0; i < function->shared_count; i++)
        if (function->shared[i].offset == symbol.value)
            return;
    if (symbol.size)
        *APPEND(function->shared, function->shared_count) =
            (struct span){ symbol.value, symbol.size };
}

static uint64_t parse_offset(struct lexer *lexer)
{
    return lexer_accept(lexer, "+") || token_is(lexer->token, "-") ? lexer_integer(lexer) : 0;
}

static struct symbol parse_symbol(struct parser *parser)
{
    struct token name = lexer_take(&parser->lexer);
    struct symbol symbol;
    if (!symbol_find(parser, name, &symbol))
        reject(name, "unknown name");
    return symbol;
}

static void parse_special_register(struct parser *parser, struct instruction *in, struct token name)
{
    struct token component = { "", 0, 0 };
    if (parser->lexer.token.text[0] == '.')
        component = lexer_take(&parser->lexer);
    struct instruction helper = blank_instruction(parser, name.line);
    if (!decode_special_register(&helper, name, component))
        reject(name, "unknown name, or special register not implemented");
    push(parser, in, computed(parser, &helper));
}

static void parse_named(struct parser *parser, struct instruction *in, struct token name)
{
    struct symbol symbol;
    if (!symbol_find(parser, name, &symbol)) {
        parse_special_register(parser, in, name);
        return;
    }
    switch (symbol.kind) {
    case SYMBOL_PREDICATE:
        in->predicates |= 1u << in->count;
        push(parser, in, (int32_t)symbol.value);
        break;
    case SYMBOL_REGISTER:
    case SYMBOL_WIDE_REGISTER:
        push(parser, in, (int32_t)symbol.value);
        if (symbol.kind == SYMBOL_WIDE_REGISTER)
            push(parser, in, (int32_t)symbol.value + 1);
        break;
    case SYMBOL_FRAME: {
        struct instruction helper = blank_instruction(parser, name.line);
        helper.operands[1] = FRAME_REGISTER;
        helper.count = 2;
        helper.offset = symbol.value + parse_offset(&parser->lexer);
        decode_add_address(&helper);
        push(parser, in, computed(parser, &helper));
        break;
    }
    default:
        if (symbol.kind == SYMBOL_SHARED)
            note_shared_use(parser->function, symbol);
        push(parser, in, constant(parser, symbol.value + parse_offset(&parser->lexer)));
    }
}

static void parse_scalar(struct parser *parser, struct instruction *in, enum type literal_type)
{
    struct lexer *lexer = &parser->lexer;
    if (lexer_accept(lexer, "!"))
        in->negated |= 1u << in->count;
    if (token_is_number(lexer->token) || token_is(lexer->token, "-"))
        push(parser, in, constant(parser, parse_literal(parser, literal_type)));
    else if (lexer_accept(lexer, "WARP_SZ"))
        push(parser, in, constant(parser, WARP_SIZE));
    else if (lexer_accept(lexer, "_"))
        push(parser, in, SINK);
    else
        parse_named(parser, in, lexer_take(lexer));
}

static bool names_a_space(struct syntax syntax)
{
    return take_among(&syntax, "global shared shared::cta local const param param::entry "
                               "param::func") >= 0;
}

/* From just after the bracket. */
static void parse_address(struct parser *parser, struct instruction *in, struct syntax *syntax)
{
    struct lexer *lexer = &parser->lexer;
    struct symbol symbol = { .kind = SYMBOL_GLOBAL };
    if (token_is_number(lexer->token))
        symbol.value = lexer_integer(lexer);
    else
        symbol = parse_symbol(parser);
    in->offset = parse_offset(lexer);
    lexer_expect(lexer, "]");

    bool generic = !names_a_space(*syntax);
    if (symbol.kind == SYMBOL_REGISTER) {
        push(parser, in, (int32_t)symbol.value);
    } else if (symbol.kind == SYMBOL_FRAME) {
        in->offset += symbol.value + (generic ? LOCAL_WINDOW : 0);
        syntax->param_space = SPACE_LOCAL;
        push(parser, in, FRAME_REGISTER);
    } else {
        if (symbol.kind == SYMBOL_SHARED) {
            note_shared_use(parser->function, symbol);
            in->offset += generic ? SHARED_WINDOW : 0;
        }
        push(parser, in, constant(parser, symbol.value));
    }
}

static bool has_result(struct syntax syntax)
{
    if (opcode_among(&syntax, "bar barrier") >= 0)
        return take(&syntax, "red");
    return opcode_among(&syntax, "st red nanosleep prefetch prefetchu") < 0;
}

static void parse_operands(struct parser *parser, struct instruction *in, struct syntax *syntax)
{
    struct lexer *lexer = &parser->lexer;
    enum type literal_type = TYPE_NONE;
    for (uint32_t i = syntax->modifier_count; i-- > 0 && literal_type == TYPE_NONE;)
        literal_type = type_named(syntax->modifiers[i]);
    if (token_is(lexer->token, ";"))
        return;
    do {
        bool is_result = in->count == 0 && has_result(*syntax);
        if (lexer_accept(lexer, "[")) {
            parse_address(parser, in, syntax);
        } else {
            bool braced = lexer_accept(lexer, "{");
            do
                parse_scalar(parser, in, literal_type);
            while (lexer_accept(lexer, braced ? "," : "|"));
            if (braced)
                lexer_expect(lexer, "}");
        }
        if (is_result)
            in->results = in->count;
    } while (lexer_accept(lexer, ","));
    for (int i = 0; i < in->results; i++)
        if (in->operands[i] < 0)
            reject(syntax->opcode, "the result must be a register");
}

static struct span parse_call_parameter(struct parser *parser)
{
    struct symbol symbol = parse_symbol(parser);
    if (symbol.kind != SYMBOL_FRAME)
        reject(symbol.name, "a call that passes registers is not implemented");
    return (struct span){ symbol.value, symbol.size };
}

static void parse_call(struct parser *parser, struct instruction *in)
{
    struct lexer *lexer = &parser->lexer;
    struct call_site *call = in->call = allocate(1, sizeof *call);
    call->caller = parser->function;
    if (lexer_accept(lexer, "(")) {
        call->result = parse_call_parameter(parser);
        lexer_expect(lexer, ")");
        lexer_expect(lexer, ",");
    }
    struct token name = lexer->token;
    struct symbol target = parse_symbol(parser);
    if (target.kind == SYMBOL_FUNCTION)
        call->callee = parser->module->functions[target.value - FUNCTION_WINDOW];
    else
        push(parser, in, (int32_t)target.value);
    if (lexer_accept(lexer, ",") && lexer_accept(lexer, "(")) {
        while (!lexer_accept(lexer, ")")) {
            struct span argument = parse_call_parameter(parser);
            *APPEND(call->arguments, call->argument_count) = argument;
            (void)lexer_accept(lexer, ",");
        }
    }
    while (!token_is(lexer->token, ";"))
        lexer_take(lexer);
    decode_call(in, name);
}

static void add_jump(struct parser *parser, struct token label, uint32_t table_entry)
{
    *APPEND(parser->jumps, parser->jump_count) =
        (struct label){ label, parser->nest, parser->module->code_size, table_entry };
}

static void parse_table_branch(struct parser *parser, struct instruction *in)
{
    parse_scalar(parser, in, TYPE_U32);
    lexer_expect(&parser->lexer, ",");
    struct symbol table = parse_symbol(parser);
    if (table.kind != SYMBOL_TABLE)
        reject(table.name, "expected a list of branch targets");
    in->table = allocate(table.size, sizeof *in->table);
    in->table_size = table.size;
    for (uint32_t i = 0; i < table.size; i++)
        add_jump(parser, parser->table_entries[table.value + i], i);
    decode_table_branch(in);
}

static bool parse_transfer(struct parser *parser, struct instruction *in, struct syntax *syntax)
{
    if (opcode_is(syntax, "bra")) {
        in->flow = FLOW_BRANCH;
        add_jump(parser, lexer_take(&parser->lexer), 0);
    } else if (opcode_is(syntax, "brx") && take(syntax, "idx")) {
        parse_table_branch(parser, in);
    } else if (opcode_is(syntax, "call")) {
        parse_call(parser, in);
    } else if (opcode_is(syntax, "ret") || opcode_is(syntax, "exit")) {
        decode_return(in, parser->function->is_kernel || opcode_is(syntax, "exit"));
    } else {
        return false;
    }
    take(syntax, "uni");
    return true;
}

static bool decode(struct instruction *in, struct syntax *syntax)
{
    static decode_fn *const families[] = { decode_move,    decode_integer, decode_access,
                                           decode_compare, decode_convert, decode_float,
                                           decode_fence,   decode_warp,    decode_barrier,
                                           decode_control };
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct instruction attempt = *in;
        syntax->taken = 0;
        if (families[i](&attempt, syntax)) {
            *in = attempt;
            return true;
        }
    }
    return false;
}

void parse_instruction(struct parser *parser, struct token first)
{
    struct lexer *lexer = &parser->lexer;
    struct instruction in = blank_instruction(parser, first.line);
    if (token_is(first, "@")) {
        in.guard_flip = lexer_accept(lexer, "!") ? UINT32_MAX : 0;
        struct symbol guard = parse_symbol(parser);
        if (guard.kind != SYMBOL_PREDICATE)
            reject(first, "expected a predicate");
        in.guard = guard.value;
        first = lexer_take(lexer);
    }
    struct syntax syntax = { .opcode = first,
                             .module = parser->module,
                             .param_space =
                                 parser->function->is_kernel ? SPACE_PARAM : SPACE_LOCAL };
    while (lexer->token.text[0] == '.' && syntax.modifier_count < MAX_MODIFIERS) {
        struct token modifier = lexer_take(lexer);
        syntax.modifiers[syntax.modifier_count++] =
            (struct token){ modifier.text + 1, modifier.length - 1, modifier.line };
    }
    bool known = parse_transfer(parser, &in, &syntax);
    if (!known) {
        parse_operands(parser, &in, &syntax);
        known = decode(&in, &syntax);
    }
    if (!known || syntax.taken != low_bits(syntax.modifier_count))
        reject(first, "instruction not implemented");
    lexer_expect(lexer, ";");
    emit(parser, &in);
}
