/* The outline of a module: its directives, functions, nests of braces and labels. */
#include "memory/ranges.h"
#include "ptx/parser.h"

#include <stdlib.h>

static struct function *function_named(struct parser *parser, struct token name)
{
    struct module *module = parser->module;
    struct symbol symbol;
    if (symbol_find(parser, name, &symbol) && symbol.kind == SYMBOL_FUNCTION)
        return module->functions[symbol.value - FUNCTION_WINDOW];
    struct function *function = allocate(1, sizeof *function);
    function->name = copy_text(name.text, name.length);
    function->module = module;
    function->index = module->function_count;
    function->frame_alignment = 16;
    *APPEND(module->functions, module->function_count) = function;
    symbol_add(parser, name, SYMBOL_FUNCTION, FUNCTION_WINDOW + function->index);
    return function;
}

static void parse_parameters(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct function *function = parser->function;
    function->parameter_count = function->parameter_bytes = 0;
    if (!lexer_accept(lexer, "(") || lexer_accept(lexer, ")"))
        return;
    do {
        lexer_expect(lexer, ".param");
        struct declaration declared = parse_declaration(parser);
        struct span span = { round_up(function->parameter_bytes, declared.alignment),
                             declared.size };
        if (function->is_kernel)
            symbol_add(parser, declared.name, SYMBOL_KERNEL_PARAMETER, span.offset);
        else
            span = add_to_frame(parser, declared);
        function->parameter_bytes = span.offset + span.size;
        *APPEND(function->parameters, function->parameter_count) = span;
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ")");
}

static uint32_t parse_product(struct lexer *lexer)
{
    uint32_t product = lexer_integer(lexer);
    while (lexer_accept(lexer, ","))
        product *= lexer_integer(lexer);
    return product;
}

static void parse_tuning(struct lexer *lexer, struct function *function)
{
    for (;;) {
        if (lexer_accept(lexer, ".maxntid"))
            function->max_threads = parse_product(lexer);
        else if (lexer_accept(lexer, ".reqntid"))
            function->max_threads = function->required_threads = parse_product(lexer);
        else if (lexer_accept(lexer, ".minnctapersm"))
            function->min_blocks = lexer_integer(lexer);
        else if (lexer_accept(lexer, ".maxnreg"))
            function->max_registers = lexer_integer(lexer);
        else if (lexer_accept(lexer, ".pragma"))
            lexer_skip_past(lexer, ";");
        else if (!lexer_accept(lexer, ".noreturn"))
            return;
    }
}

static void parse_labelled(struct parser *parser, struct token name)
{
    struct lexer *lexer = &parser->lexer;
    if (lexer_accept(lexer, ".callprototype") || lexer_accept(lexer, ".calltargets")) {
        lexer_skip_past(lexer, ";");
    } else if (lexer_accept(lexer, ".branchtargets")) {
        struct symbol *table = symbol_add(parser, name, SYMBOL_TABLE, parser->table_entry_count);
        do {
            *APPEND(parser->table_entries, parser->table_entry_count) = lexer_take(lexer);
            table->size++;
        } while (lexer_accept(lexer, ","));
        lexer_expect(lexer, ";");
    } else {
        *APPEND(parser->labels, parser->label_count) =
            (struct label){ name, parser->nest, parser->module->code_size, 0 };
    }
}

static void parse_inner_directive(struct parser *parser, struct token directive)
{
    struct lexer *lexer = &parser->lexer;
    if (token_is(directive, ".loc")) {
        parser->source_file = lexer_integer(lexer);
        parser->source_line = lexer_integer(lexer);
        lexer_skip_line(lexer, directive.line);
    } else if (token_is(directive, ".reg")) {
        parse_registers(parser);
    } else if (token_is(directive, ".local") || token_is(directive, ".param")) {
        add_to_frame(parser, parse_declaration(parser));
        lexer_expect(lexer, ";");
    } else if (token_is(directive, ".shared")) {
        parse_shared_variable(parser, false);
    } else if (token_is(directive, ".pragma")) {
        lexer_skip_past(lexer, ";");
    } else {
        reject(directive, "directive not implemented");
    }
}

/* From just after an opening brace. */
static void parse_nest(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    uint32_t symbol_count = parser->symbol_count, frame_size = parser->frame_size;
    uint32_t outer = parser->nest;
    parser->nest = parser->nest_count;
    *APPEND(parser->outer_nests, parser->nest_count) = outer;
    while (!lexer_accept(lexer, "}")) {
        struct token token = lexer_take(lexer);
        if (token_is(token, "{"))
            parse_nest(parser);
        else if (token.text[0] == '.')
            parse_inner_directive(parser, token);
        else if (lexer_accept(lexer, ":"))
            parse_labelled(parser, token);
        else if (!token_is(token, ";"))
            parse_instruction(parser, token);
    }
    parser->nest = outer;
    parser->symbol_count = symbol_count;
    parser->frame_size = frame_size;
}

static uint64_t label_key(struct token name, uint32_t nest)
{
    uint64_t key = scramble(nest);
    for (uint32_t i = 0; i < name.length; i++)
        key = (key ^ (uint8_t)name.text[i]) * 0x100000001b3u;
    return key;
}

/* Gives the label's entry in `index`, or else the free key where it would go. */
static const struct label **find_label(const struct map *index, struct token name, uint32_t nest,
                                       uint64_t *key)
{
    const struct label **entry;
    for (*key = label_key(name, nest); (entry = map_find(index, *key)); ++*key)
        if ((*entry)->nest == nest && tokens_equal((*entry)->name, name))
            break;
    return entry;
}

static uint32_t label_target(const struct parser *parser, const struct map *index,
                             const struct label *jump)
{
    for (uint32_t nest = jump->nest;; nest = parser->outer_nests[nest]) {
        uint64_t key;
        const struct label **entry = find_label(index, jump->name, nest, &key);
        if (entry)
            return (*entry)->instruction;
        if (nest == 0)
            reject(jump->name, "unknown label");
    }
}

static void resolve_jumps(const struct parser *parser)
{
    struct map index = { .value_size = sizeof(struct label *) };
    for (uint32_t i = 0; i < parser->label_count; i++) {
        const struct label *label = &parser->labels[i];
        uint64_t key;
        if (!find_label(&index, label->name, label->nest, &key))
            *(const struct label **)map_insert(&index, key) = label;
    }
    for (uint32_t i = 0; i < parser->jump_count; i++) {
        const struct label *jump = &parser->jumps[i];
        struct instruction *in = &parser->module->code[jump->instruction];
        *(in->table ? &in->table[jump->table_entry] : &in->target) =
            label_target(parser, &index, jump);
    }
    map_clear(&index, NULL);
}

static void parse_body(struct parser *parser)
{
    struct module *module = parser->module;
    struct function *function = parser->function;
    parser->label_count = parser->jump_count = parser->table_entry_count = 0;
    parser->nest_count = parser->nest = parser->source_line = 0;
    parser->register_count = FIRST_REGISTER;
    function->first = module->code_size;
    function->first_predicate = module->predicate_count;
    parse_nest(parser);

    struct instruction last = blank_instruction(parser, parser->lexer.token.line);
    decode_return(&last, function->is_kernel);
    *APPEND(module->code, module->code_size) = last;
    function->end = module->code_size;
    function->end_predicate = module->predicate_count;
    function->is_defined = true;

    resolve_jumps(parser);
    function_finish(module, function, parser->register_count);
}

static void parse_function(struct parser *parser, bool is_kernel)
{
    struct lexer *lexer = &parser->lexer;
    struct declaration result = { 0 };
    if (lexer_accept(lexer, "(")) {
        lexer_expect(lexer, ".param");
        result = parse_declaration(parser);
        lexer_expect(lexer, ")");
    }
    struct function *function = parser->function = function_named(parser, lexer_take(lexer));
    uint32_t symbol_count = parser->symbol_count;
    function->is_kernel = is_kernel;
    parser->frame_size = 0;
    if (result.size)
        function->result = add_to_frame(parser, result);
    parse_parameters(parser);
    parse_tuning(lexer, function);
    if (!lexer_accept(lexer, ";")) {
        lexer_expect(lexer, "{");
        parse_body(parser);
    }
    parser->symbol_count = symbol_count;
}

static void parse_file(struct parser *parser)
{
    struct module *module = parser->module;
    uint64_t number = lexer_integer(&parser->lexer);
    struct token name = lexer_take(&parser->lexer);
    if (name.length < 2 || number > UINT16_MAX)
        reject(name, "expected a file's number and name");
    while (module->file_count <= number)
        *APPEND(module->files, module->file_count) = NULL;
    free(module->files[number]);
    module->files[number] = copy_text(name.text + 1, name.length - 2);
    lexer_skip_line(&parser->lexer, name.line);
}

static void parse_outer_directive(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    bool is_extern = lexer_accept(lexer, ".extern");
    (void)(lexer_accept(lexer, ".visible") || lexer_accept(lexer, ".weak"));
    struct token directive = lexer_take(lexer);
    if (token_is(directive, ".version")) {
        lexer_take(lexer);
    } else if (token_is(directive, ".target")) {
        struct token target = lexer_take(lexer);
        parser->module->target = target.length > 3 ? strtoul(target.text + 3, NULL, 10) : 0;
        while (lexer_accept(lexer, ","))
            lexer_take(lexer);
    } else if (token_is(directive, ".address_size")) {
        lexer_expect(lexer, "64");
    } else if (token_is(directive, ".file")) {
        parse_file(parser);
    } else if (token_is(directive, ".section")) {
        lexer_skip_past(lexer, "}");
    } else if (token_is(directive, ".pragma")) {
        lexer_skip_past(lexer, ";");
    } else if (token_is(directive, ".entry") || token_is(directive, ".func")) {
        parse_function(parser, token_is(directive, ".entry"));
    } else if (token_is(directive, ".shared")) {
        parse_shared_variable(parser, is_extern);
    } else if (!is_extern && (token_is(directive, ".global") || token_is(directive, ".const"))) {
        parse_global_variable(parser, token_is(directive, ".const"));
    } else {
        reject(directive, "directive not implemented");
    }
}

struct module *module_parse(int device, const char *text)
{
    struct module *module = allocate(1, sizeof *module);
    struct parser parser = { .module = module,
                             .constants.value_size = sizeof(int32_t),
                             .shared_end = STATIC_SHARED_BASE };
    module->device = device;
    module->register_count = SINK + 1;
    module->predicate_count = FIRST_PREDICATE;
    lexer_start(&parser.lexer, text);
    while (parser.lexer.token.length != 0 && !parser.out_of_memory)
        parse_outer_directive(&parser);

    map_clear(&parser.constants, NULL);
    free(parser.symbols);
    free(parser.labels);
    free(parser.jumps);
    free(parser.table_entries);
    free(parser.outer_nests);
    if (parser.out_of_memory) {
        module_free(module);
        return NULL;
    }
    for (uint32_t i = 0; i < module->function_count; i++)
        if (module->functions[i]->is_kernel)
            kernel_measure(module, module->functions[i]);
    return module;
}

void module_free(struct module *module)
{
    for (uint32_t i = 0; i < module->code_size; i++) {
        if (module->code[i].call)
            free(module->code[i].call->arguments);
        free(module->code[i].call);
        free(module->code[i].table);
    }
    for (uint32_t i = 0; i < module->function_count; i++) {
        free(module->functions[i]->name);
        free(module->functions[i]->parameters);
        free(module->functions[i]->shared);
        free(module->functions[i]);
    }
    for (uint32_t i = 0; i < module->variable_count; i++) {
        free(module->variables[i].name);
        range_free(module->variables[i].range);
    }
    for (uint32_t i = 0; i < module->file_count; i++)
        free(module->files[i]);
    free(module->code);
    free(module->functions);
    free(module->variables);
    free(module->constants);
    free(module->files);
    free(module);
}
