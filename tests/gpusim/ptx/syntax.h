/* An instruction as written, on its way to the family that can run it. */
#ifndef GPUSIM_SYNTAX_H
#define GPUSIM_SYNTAX_H

#include "ptx/lexer.h"
#include "ptx/program.h"

enum { MAX_MODIFIERS = 12 };

struct syntax {
    struct token opcode, modifiers[MAX_MODIFIERS]; /* without their dots */
    uint32_t modifier_count;
    uint32_t taken; /* a bit for each modifier; one left over makes the instruction unknown */
    const struct module *module;
    enum space param_space; /* what ".param" means here: a call's parameters are local */
};

bool opcode_is(const struct syntax *syntax, const char *opcode);

/* The place of the opcode among words parted by spaces, or -1. The words must be a literal. */
int opcode_among(const struct syntax *syntax, const char *words);

bool take(struct syntax *syntax, const char *modifier);

/* Takes the first modifier that is among the words. Gives its place there, or -1. */
int take_among(struct syntax *syntax, const char *words);

enum type take_type(struct syntax *syntax);
enum type type_named(struct token name);

void set_source_type(struct instruction *in, enum type type);

/* Lets a constant stand for a predicate. False if the operand is neither. */
bool as_predicate(struct instruction *in, const struct syntax *syntax, int operand);

/* Each fills in `in`, whose operands are set, and says whether it knew the instruction. */
typedef bool decode_fn(struct instruction *in, struct syntax *syntax);
decode_fn decode_move, decode_integer, decode_float, decode_compare, decode_convert, decode_access,
    decode_fence, decode_warp, decode_barrier, decode_control;

/* Makes `in` read a register such as %tid.x, if that is what the name is. */
bool decode_special_register(struct instruction *in, struct token name, struct token component);

void decode_call(struct instruction *in, struct token name);
void decode_table_branch(struct instruction *in);
void decode_return(struct instruction *in, bool from_kernel);
void decode_add_address(struct instruction *in);

#endif
