#include "help.h"

#include <stdlib.h>
#include <string.h>

#include "text.h"

enum { COLUMNS = 80, LONGEST_LABEL = 24, MOST_OPTIONS_IN_SYNOPSIS = 5 };

void print_overview(FILE *out)
{
    fputs("Usage: rkctl COMMAND [ARGUMENT...]\n"
          "       rkctl --help | --version\n\n"
          "Commands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->purpose)
            fprintf(out, "  %-8s %s\n", (*command)->name, (*command)->purpose);
    fputs("\n'rkctl COMMAND --help' says more.\n", out);
}

/* The parameter as it is typed, by its letter if it has one and `by_letter` is set. */
static char *spelling_of(const struct parameter *parameter, bool by_letter)
{
    if (!parameter->option)
        return format_text("%s%s", parameter->value, parameter->is_program ? "..." : "");
    if (parameter->is_optional)
        return format_text("--%s[=%s]", parameter->option, parameter->value);
    const char *gap = parameter->value ? " " : "",
               *value = parameter->value ? parameter->value : "";
    return by_letter && parameter->has_letter
               ? format_text("-%c%s%s", parameter->key, gap, value)
               : format_text("--%s%s%s", parameter->option, gap, value);
}

char *label_of(const struct parameter *parameter)
{
    char *spelling = spelling_of(parameter, false);
    if (!parameter->has_letter)
        return spelling;
    char *label = format_text("-%c, %s", parameter->key, spelling);
    free(spelling);
    return label;
}

char *synopsis_of(const struct command *command)
{
    size_t options = 0;
    EACH_PARAMETER(parameter, command)
        options += parameter->option != NULL;
    const bool is_brief = options > MOST_OPTIONS_IN_SYNOPSIS;

    char *synopsis = format_text("rkctl %s%s", command->name, is_brief ? " [OPTION...]" : "");
    EACH_PARAMETER(parameter, command) {
        if (is_brief && parameter->option)
            continue;
        const bool is_needed = parameter->option ? parameter->is_required : !parameter->is_optional;
        char *before = synopsis, *spelling = spelling_of(parameter, true);
        synopsis = format_text(is_needed ? "%s %s" : "%s [%s]", before, spelling);
        free(before);
        free(spelling);
    }
    return synopsis;
}

/* Goes on from that column, and starts each further line at `indent`. */
static void print_wrapped(const char *text, int column, int indent)
{
    for (const char *gap = ""; *text; gap = " ") {
        const int length = (int)strcspn(text, " ");
        if (*gap && column + 1 + length > COLUMNS) {
            printf("\n%*s", indent, "");
            column = indent;
            gap = "";
        }
        column += printf("%s%.*s", gap, length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

static void print_parameters(const struct command *command)
{
    int width = 0;
    EACH_PARAMETER(parameter, command) {
        char *label = label_of(parameter);
        const int length = (int)strlen(label);
        width = length > width && length <= LONGEST_LABEL ? length : width;
        free(label);
    }
    const int indent = width + 4;
    EACH_PARAMETER(parameter, command) {
        char *label = label_of(parameter);
        if ((int)strlen(label) > width)
            printf("  %s\n%*s", label, indent, "");
        else
            printf("  %-*s  ", width, label);
        print_wrapped(parameter->help, indent, indent);
        free(label);
    }
}

int command_help(const struct command *command)
{
    char *synopsis = synopsis_of(command);
    printf("Usage: %s\n\n%s.\n\n", synopsis, command->purpose);
    free(synopsis);
    print_parameters(command);
    putchar('\n');
    if (command->details)
        print_wrapped(command->details, 0, 0);
    print_wrapped(command->exit_codes, printf("Exit code: "), 0);
    return RKCTL_OK;
}

int command_misused(const struct command *command, const char *problem, const char *argument)
{
    char *synopsis = synopsis_of(command);
    complain("%s '%s'", problem, argument);
    fprintf(stderr, "Usage: %s\n", synopsis);
    free(synopsis);
    return RKCTL_USAGE;
}
