/* rkctl's commands. Each describes itself once, and its parser, its help, the man page and the
 * shell's completions all follow from that. */
#ifndef RKCTL_COMMANDS_H
#define RKCTL_COMMANDS_H

#include <stdbool.h>
#include <stdint.h>

enum { RKCTL_OK, RKCTL_PROBLEM, RKCTL_USAGE, RKCTL_NONE_FOUND };

/* An option or, if `option` is NULL, an operand. */
struct parameter {
    const char *option; /* without its dashes */
    int key;            /* what command_line_next() gives for it; never 0, 'h', ':' or '?' */

    /* What the help calls the operand or the option's value; NULL for an option that takes none.
     * The shell completes a runtime's NAME, an ACTOR, a FILE, and a list such as cuda|simd. */
    const char *value;
    const char *help;

    const char *(*choice)(uint64_t at); /* other values to complete; NULL past the last */
    bool has_letter;                    /* the key is also a short option */
    bool is_required;                   /* of an option; the command checks that itself */
    bool is_optional;                   /* of an operand, or of an option's value */
    bool is_program;                    /* this operand and all that follows are a command line */
};

#define RUNTIME_OPERAND .value = "NAME", "the runtime"
#define ACTOR_OPERAND .value = "ACTOR", "one of its actors"

struct command {
    const char *name;
    const char *purpose;                /* one line; NULL leaves the command out of the help */
    const struct parameter *parameters; /* ended by one without help; --help is implied */
    const char *details;                /* a paragraph, or NULL */
    const char *exit_codes;

    /* Gets the command's own arguments, its name first, and returns the exit code. */
    int (*run)(int count, char **arguments);
};

#define EACH_PARAMETER(each, command) \
    for (const struct parameter *each = (command)->parameters; (each) && (each)->help; (each)++)

extern const struct command status_command, health_command, pause_command, resume_command,
    move_command, doctor_command, probe_command;
extern const struct command top_command, profile_command, send_command, recv_command;
extern const struct command metrics_command, trace_command, load_command, snapshot_command;
extern const struct command sim_command, manual_command, complete_command;

/* In the order of the help, and ended by NULL. */
extern const struct command *const commands[];

/* NULL if there is none. */
const struct command *command_named(const char *name);

/* Prints the command's help, and returns RKCTL_OK. */
int command_help(const struct command *command);

/* Prints "PROBLEM 'ARGUMENT'" and the command's usage as an error, and returns RKCTL_USAGE. */
int command_misused(const struct command *command, const char *problem, const char *argument);

#endif
