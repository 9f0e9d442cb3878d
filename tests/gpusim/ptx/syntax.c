#include "ptx/syntax.h"

#define TYPE_NAMES \
    "b8 u8 s8 b16 u16 s16 b32 u32 s32 b64 u64 s64 b128 f16 f16x2 bf16 bf16x2 f32 f64 pred"

static int search_among(struct token token, const char *words)
{
    for (int place = 0; *words; place++) {
        uint32_t length = 0;
        while (words[length] && words[length] != ' ')
            length++;
        if (tokens_equal(token, (struct token){ words, length, 0 }))
            return place;
        words += length + (words[length] == ' ');
    }
    return -1;
}

/* A module asks the same few questions thousands of times. The driver's lock guards the answers. */
static int place_among(struct token token, const char *words)
{
    static struct answer {
        uint64_t spelling;
        const char *words;
        int place;
    } answers[1024];
    uint64_t spelling = 0;
    if (token.length > sizeof spelling)
        return search_among(token, words);
    for (uint32_t i = 0; i < token.length; i++)
        spelling = spelling << 8 | (uint8_t)token.text[i];
    struct answer *answer =
        &answers[((spelling * 31 + (uintptr_t)words) * 0x9e3779b97f4a7c15u >> 40) %
                 COUNT_OF(answers)];
    if (answer->spelling != spelling || answer->words != words)
        *answer = (struct answer){ spelling, words, search_among(token, words) };
    return answer->place;
}

bool opcode_is(const struct syntax *syntax, const char *opcode)
{
    return token_is(syntax->opcode, opcode);
}

int opcode_among(const struct syntax *syntax, const char *words)
{
    return place_among(syntax->opcode, words);
}

int take_among(struct syntax *syntax, const char *words)
{
    for (uint32_t i = 0; i < syntax->modifier_count; i++) {
        int place = syntax->taken >> i & 1 ? -1 : place_among(syntax->modifiers[i], words);
        if (place >= 0) {
            syntax->taken |= 1u << i;
            return place;
        }
    }
    return -1;
}

bool take(struct syntax *syntax, const char *modifier)
{
    return take_among(syntax, modifier) >= 0;
}

enum type take_type(struct syntax *syntax)
{
    return (enum type)(take_among(syntax, TYPE_NAMES) + 1);
}

enum type type_named(struct token name)
{
    return (enum type)(place_among(name, TYPE_NAMES) + 1);
}

unsigned type_size(enum type type)
{
    static const uint8_t sizes[] = {
        0, 1, 1, 1, 2, 2, 2, 4, 4, 4, 8, 8, 8, 16, 2, 4, 2, 4, 4, 8, 0
    };
    return sizes[type];
}

void set_source_type(struct instruction *in, enum type type)
{
    in->source_type = type;
    in->value_mask = low_bits(8 * type_size(type));
    in->sign_bit = type_is_signed(type) ? in->value_mask / 2 + 1 : 0;
}

bool as_predicate(struct instruction *in, const struct syntax *syntax, int operand)
{
    if (operand >= in->count)
        return false;
    int32_t *value = &in->operands[operand];
    if (in->predicates >> operand & 1)
        return true;
    if (operand < in->results && *value == SINK)
        *value = PREDICATE_SINK;
    else if (*value < 0)
        *value = syntax->module->constants[~*value][0] ? PREDICATE_TRUE : PREDICATE_FALSE;
    else
        return false;
    in->predicates |= 1u << operand;
    return true;
}
