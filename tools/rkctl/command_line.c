#include "command_line.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

static int refuse_option(const struct command *command, char **arguments)
{
    /* optind stays put inside a cluster of short options. */
    const char letter[] = { '-', (char)optopt, '\0' };
    const char *last = arguments[optind - 1];
    return command_misused(command, "bad option",
                           optopt && strncmp(last, "--", 2) != 0 ? letter : last);
}

static int next_key(const struct command_line *line)
{
    size_t count = 0;
    bool ends_in_program = false;
    EACH_PARAMETER(parameter, line->command) {
        count++;
        ends_in_program = parameter->is_program;
    }
    struct option *options = must_have(calloc(count + 2, sizeof *options)), *option = options;
    char *letters = must_have(calloc(2 * count + sizeof "+:h", 1));

    /* With '+', the program's options are left to the program. */
    char *letter = stpcpy(letters, ends_in_program ? "+:h" : ":h");
    *option++ = (struct option){ "help", no_argument, NULL, 'h' };
    EACH_PARAMETER(parameter, line->command) {
        const int takes = !parameter->value        ? no_argument
                          : parameter->is_optional ? optional_argument
                                                   : required_argument;
        if (parameter->option)
            *option++ = (struct option){ parameter->option, takes, NULL, parameter->key };
        if (parameter->has_letter) {
            *letter++ = (char)parameter->key;
            letter = stpcpy(letter, parameter->value ? ":" : "");
        }
    }
    const int key = getopt_long(line->count, line->arguments, letters, options, NULL);
    free(options);
    free(letters);
    return key;
}

static int take_operands(struct command_line *line)
{
    char **operands = line->arguments + optind;
    int least = 0, most = 0, given = line->count - optind;
    EACH_PARAMETER(parameter, line->command) {
        if (parameter->option)
            continue;
        least += !parameter->is_optional;
        most = parameter->is_program ? INT_MAX : most + 1;
    }
    if (given > most)
        return command_misused(line->command, "unexpected argument", operands[most]);
    if (given < least)
        return command_misused(line->command, "an argument is missing after",
                               line->arguments[line->count - 1]);
    line->operands = operands;
    return RKCTL_OK;
}

int command_line_next(struct command_line *line)
{
    const int key = next_key(line);
    switch (key) {
    case -1:
        line->code = take_operands(line);
        return 0;
    case 'h':
        line->code = command_help(line->command);
        return 0;
    case ':':
        line->code =
            command_misused(line->command, "a value is missing after", line->arguments[optind - 1]);
        return 0;
    case '?':
        line->code = refuse_option(line->command, line->arguments);
        return 0;
    default:
        line->value = optarg;
        return key;
    }
}

bool parse_whole_number(const char *text, uint64_t most, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *number <= most;
}
