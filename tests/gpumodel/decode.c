/* Turns the text of one instruction into its opcode, suffixes and operands. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "code.h"
#include "fail.h"

#define SUFFIX_TEXT(name) #name,
#define SPECIAL_TEXT(name, text) text,
static const char *const suffixes[] = { SUFFIXES(SUFFIX_TEXT) NULL };
static const char *const specials[] = { SPECIALS(SPECIAL_TEXT) NULL };

/* These are defaults, hints to the caches, or other names for the same operation. Denormal numbers
 * are not flushed, which no checked reply can show. */
static const char *const ignored_suffixes[] = {
    "E",      "R",       "LUT",     "MOV",        "IADD",     "SHL",
    "MMA",    "FTZ",     "NTZ",     "RN",         "REL",      "NOINC",
    "NODEC",  "SYNC",    "SC",      "SPIN",       "TRAP",     "RESULT",
    "EF",     "EL",      "LU",      "NA",         "PF1",      "PF2",
    "LTC64B", "LTC128B", "LTC256B", "COLLECTIVE", "CONSTANT", "DEFER_BLOCKING",
    NULL
};

static const struct operand zero = { .row = ROW_ZERO, .written_row = ROW_SINK };

static int find(const char *const *names, const char *name)
{
    for (int at = 0; names[at]; at++)
        if (!strcmp(names[at], name))
            return at;
    return -1;
}

static const struct opcode *find_opcode(const char *name)
{
    const struct opcode *lists[] = { integer_opcodes, float_opcodes, collective_opcodes,
                                     control_opcodes, memory_opcodes };
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++)
        for (const struct opcode *opcode = lists[list]; opcode->name; opcode++)
            if (!strcmp(opcode->name, name))
                return opcode;
    return NULL;
}

static bool read_opcode(struct instruction *in, char *text)
{
    const char *name = strsep(&text, ".");
    in->opcode = find_opcode(name);
    if (!in->opcode && *name == 'U') {
        in->opcode = find_opcode(name + 1);
        in->is_uniform = true;
    }
    for (const char *suffix; (suffix = strsep(&text, "."));) {
        int index = find(suffixes, suffix);
        if (index >= 0)
            in->has[index] = true;
        else if (find(ignored_suffixes, suffix) < 0)
            return false;
    }
    return in->opcode;
}

static bool read_register_suffix(struct operand *operand, const char *suffix)
{
    if (!strcmp(suffix, "SIGN"))
        operand->shift = 31;
    else if ((*suffix == 'H' || *suffix == 'B') && isdigit(suffix[1]) && !suffix[2])
        operand->shift = (suffix[1] - '0') * (*suffix == 'H' ? 16 : 8);
    else if (*suffix == 'X')
        operand->scale = strtol(suffix + 1, NULL, 10);
    else if (!strcmp(suffix, "U32"))
        operand->narrow = true;
    else
        return !strcmp(suffix, "64") || !strcmp(suffix, "reuse");
    return true;
}

static bool read_register(struct operand *operand, char *text)
{
    bool uniform = *text == 'U';
    const char *name = strsep(&text, ".") + uniform;
    if (!strcmp(name, "PT"))
        operand->number = 1;
    else if ((*name == 'R' || *name == 'P') && isdigit(name[1])) {
        int first = *name == 'R' ? (uniform ? ROW_UNIFORM : 0)
                                 : (uniform ? ROW_UNIFORM_PREDICATE : ROW_PREDICATE);
        operand->row = operand->written_row = first + strtol(name + 1, NULL, 10);
        operand->lane_mask = uniform ? 0 : LANES - 1;
    } else if (strcmp(name, "RZ") != 0 && strcmp(name, "PR") != 0)
        return false;
    for (const char *suffix; (suffix = strsep(&text, "."));)
        if (!read_register_suffix(operand, suffix))
            return false;
    return true;
}

/* Integers are always printed in hexadecimal, and floats never. */
static bool read_literal(struct operand *operand, const char *text)
{
    char *end;
    if (strstr(text, "0x")) {
        operand->number = strtoll(text, &end, 16);
        return !*end;
    }
    float value = strtof(text, &end);
    if (strstr(text, "QNAN"))
        value = *text == '-' ? -NAN : NAN;
    else if (*end || end == text)
        return false;
    memcpy(&operand->number, &value, sizeof value);
    return true;
}

static bool read_operand(struct operand *operand, char *text)
{
    *operand = zero;
    if (read_literal(operand, text))
        return true;
    int special = find(specials, text);
    if (special >= 0 || *text == 'B' || !strncmp(text, "SB", 2)) {
        operand->is_convergence_barrier = *text == 'B';
        operand->number = special >= 0 ? special : strtol(text + strspn(text, "SB"), NULL, 10);
        return true;
    }
    for (; *text && strchr("-~!|", *text); text++) {
        operand->negated |= *text == '-';
        operand->absolute |= *text == '|';
        operand->flipped |= *text == '~' ? UINT32_MAX : *text == '!';
    }
    return read_register(operand, strsep(&text, "|"));
}

static bool read_address(struct address *address, char *text)
{
    *address = (struct address){ .terms = { zero, zero } };
    if (*text == 'c')
        address->bank = (int)strtol(text + 2, NULL, 16);
    text = strrchr(text, '[') + 1;
    text[strcspn(text, "]")] = 0;
    int terms = 0;
    for (char *term; (term = strsep(&text, "+"));) {
        if (strstr(term, "0x"))
            address->offset += strtoll(term, NULL, 16);
        else if (terms == 2 || !read_register(&address->terms[terms++], term))
            return false;
    }
    return address->bank < BANKS;
}

static bool add_operand(struct instruction *in, char *text)
{
    if (*text == '`')
        return true;
    if (in->values == MOST_OPERANDS || in->earlies == MOST_OPERANDS || in->lates == MOST_OPERANDS)
        return false;
    if (strchr(text, '[')) {
        in->values++;
        return in->addresses < 2 && !in->opcode->for_lane &&
               read_address(&in->address[in->addresses++], text);
    }
    const char *name = text + strspn(text, "!U");
    bool is_predicate = (*name == 'P' && name[1] != 'R') || strstr(name, ".SIGN");
    return read_operand(!is_predicate    ? &in->value[in->values++]
                        : in->values < 2 ? &in->early[in->earlies++]
                                         : &in->late[in->lates++],
                        text);
}

void decode(struct instruction *in)
{
    struct operand always = zero;
    always.number = 1;
    in->guard = always;
    for (int at = 0; at < MOST_OPERANDS; at++) {
        in->value[at] = in->late[at] = zero;
        in->early[at] = always;
    }
    char *text = copy_text(in->text), *rest, *word = strtok_r(text, " ", &rest);
    bool known = word;
    if (known && *word == '@') {
        known = read_operand(&in->guard, word + 1);
        word = strtok_r(NULL, " ", &rest);
    }
    known = known && word && read_opcode(in, word);
    while (known && (word = strtok_r(NULL, ", ", &rest)))
        known = add_operand(in, word);
    if (!known)
        in->opcode = NULL;
    free(text);
}
