/* Reads nvdisasm's listing: instructions, their scheduling bits, labels and source lines. */
#include <stdlib.h>
#include <string.h>

#include "code.h"
#include "fail.h"

struct label {
    char *name;
    uint32_t index;
};

struct reader {
    struct kernel *kernel;
    struct label *labels;
    size_t label_count;
    char source[256];
    bool source_is_used;
};

/* An instruction follows one such line for each function that it was inlined through. */
static void note_source(struct reader *reader, const char *line)
{
    const char *path = strchr(line, '"') + 1, *end = strstr(path, "\", line ");
    if (!end)
        return;
    const char *slash = memrchr(path, '/', end - path), *name = slash ? slash + 1 : path;
    size_t used = reader->source_is_used ? 0 : strlen(reader->source);
    snprintf(reader->source + used, sizeof reader->source - used, "%s%.*s:%ld", used ? " < " : "",
             (int)(end - name), name, strtol(end + strlen("\", line "), NULL, 10));
    reader->source_is_used = false;
}

static void add_label(struct reader *reader, char *line)
{
    line[strcspn(line, ":")] = 0;
    reader->labels = grow(reader->labels, reader->label_count, sizeof *reader->labels);
    reader->labels[reader->label_count++] =
        (struct label){ copy_text(line), reader->kernel->length };
}

static void add_instruction(struct reader *reader, char *text)
{
    struct kernel *kernel = reader->kernel;
    const char *remark = strstr(text, "(*");
    size_t length = remark ? (size_t)(remark - text) : strcspn(text, ";");
    while (length && text[length - 1] == ' ')
        length--;
    text[length] = 0;
    kernel->code = grow(kernel->code, kernel->length, sizeof *kernel->code);
    struct instruction *added = &kernel->code[kernel->length++];
    *added = (struct instruction){ .text = copy_text(text + strspn(text, " ")),
                                   .source = copy_text(reader->source) };
    reader->source_is_used = true;
    decode(added);
    for (int at = 0; at < added->values; at++)
        if (added->value[at].row < ROW_ZERO && added->value[at].row >= kernel->registers)
            kernel->registers = added->value[at].row + 1;
}

/* The scheduling bits begin at bit 41 of the instruction's second word. */
static void read_schedule(struct instruction *instruction, const char *word)
{
    uint64_t bits = strtoull(word, NULL, 16) >> 41;
    instruction->stall = bits & 15;
    instruction->result_scoreboard = bits >> 5 & 7;
    instruction->operand_scoreboard = bits >> 8 & 7;
    instruction->awaited_scoreboards = bits >> 11 & 63;
}

static void resolve_target(const struct reader *reader, struct instruction *instruction)
{
    const char *name = strstr(instruction->text, "`(");
    if (!name)
        return;
    name += 2;
    size_t length = strcspn(name, ")");
    for (size_t at = 0; at < reader->label_count; at++)
        if (!strncmp(reader->labels[at].name, name, length) && !reader->labels[at].name[length]) {
            instruction->target = reader->labels[at].index;
            return;
        }
    instruction->opcode = NULL;
}

static void read_line(struct reader *reader, char *line)
{
    struct kernel *kernel = reader->kernel;
    char *text = line + strspn(line, " \t");
    if (!strncmp(text, "//## File \"", 11))
        note_source(reader, text);
    else if (!strncmp(text, "/* 0x", 5) && kernel->length)
        read_schedule(&kernel->code[kernel->length - 1], text + 3);
    else if (!strncmp(text, "/*", 2) && strstr(text, "*/"))
        add_instruction(reader, strstr(text, "*/") + 2);
    else if (text == line && strstr(line, ":\n"))
        add_label(reader, line);
}

void read_listing(struct kernel *kernel, FILE *listing)
{
    struct reader reader = { .kernel = kernel };
    char heading[256], *line = NULL;
    size_t capacity = 0;
    bool inside = false;
    snprintf(heading, sizeof heading, "\t.text.%s,", kernel->name);
    while (getline(&line, &capacity, listing) > 0) {
        if (strstr(line, "\t.section\t"))
            inside = strstr(line, heading);
        else if (inside)
            read_line(&reader, line);
    }
    for (uint32_t at = 0; at < kernel->length; at++)
        resolve_target(&reader, &kernel->code[at]);
    for (size_t at = 0; at < reader.label_count; at++)
        free(reader.labels[at].name);
    free(reader.labels);
    free(line);
}
