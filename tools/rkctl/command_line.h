/* Reading a command's arguments by its list of parameters. */
#ifndef RKCTL_COMMAND_LINE_H
#define RKCTL_COMMAND_LINE_H

#include "commands.h"

struct command_line {
    const struct command *command;
    int count;
    char **arguments;

    const char *value; /* of the last option, or NULL */
    char **operands;   /* ended by NULL */
    int code;
};

/* Returns the next option's key, or 0 after the last. Then `operands` holds as many as the command
 * takes. It is NULL if the call has helped or complained instead, and `code` is the exit code. */
int command_line_next(struct command_line *line);

/* False unless the text is decimal digits alone, with a value of at most `most`. */
bool parse_whole_number(const char *text, uint64_t most, uint64_t *number);

#endif
