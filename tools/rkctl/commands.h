/* rkctl's commands. Each gets its own arguments, its name first, and returns the exit code. */
#ifndef RKCTL_COMMANDS_H
#define RKCTL_COMMANDS_H

enum { RKCTL_OK, RKCTL_PROBLEM, RKCTL_USAGE, RKCTL_NONE_FOUND };

struct command {
    const char *name;
    const char *arguments;
    const char *purpose; /* one line; NULL leaves the command out of the help */
    const char *details;
    int (*run)(int count, char **arguments);
};

extern const struct command status_command, health_command, pause_command, resume_command,
    move_command, doctor_command, probe_command;
extern const struct command top_command, profile_command, send_command, recv_command;
extern const struct command metrics_command, trace_command, load_command, snapshot_command;

/* Prints the command's help, and returns RKCTL_OK. */
int command_help(const struct command *command);

/* Prints "PROBLEM 'ARGUMENT'" and the command's usage as an error, and returns RKCTL_USAGE. */
int command_misused(const struct command *command, const char *problem, const char *argument);

/* The same for the option that getopt_long() has just refused. */
int command_bad_option(const struct command *command, char **arguments);

/* After the options: 0 if exactly one argument is left, or else as command_misused(). */
int command_check_one_argument(const struct command *command, int count, char **arguments);

#endif
