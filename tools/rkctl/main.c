/* rkctl: finds the command and runs it. */
#include <getopt.h>
#include <locale.h>
#include <rk/base.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "text.h"
#include "usage/help.h"

const struct command *const commands[] = { &status_command,
                                           &top_command,
                                           &health_command,
                                           &pause_command,
                                           &resume_command,
                                           &move_command,
                                           &send_command,
                                           &recv_command,
                                           &profile_command,
                                           &metrics_command,
                                           &trace_command,
                                           &load_command,
                                           &snapshot_command,
                                           &sim_command,
                                           &doctor_command,
                                           &probe_command,
                                           &manual_command,
                                           &complete_command,
                                           NULL };

const struct command *command_named(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp(name, (*command)->name) != 0)
        command++;
    return *command;
}

static int dispatch(int count, char **arguments)
{
    if (count < 2) {
        print_overview(stderr);
        return RKCTL_USAGE;
    }
    const char *word = arguments[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_overview(stdout);
        return RKCTL_OK;
    }
    if (strcmp(word, "--version") == 0) {
        printf("rkctl %s\n", rk_version());
        return RKCTL_OK;
    }
    const struct command *command = command_named(word);
    if (command)
        return command->run(count - 1, arguments + 1);
    complain("there is no command '%s'; 'rkctl --help' lists them", word);
    return RKCTL_USAGE;
}

int main(int count, char **arguments)
{
    setlocale(LC_CTYPE, ""); /* for the widths of names; numbers keep their points */
    opterr = 0;              /* getopt would echo an argument unescaped */
    int code = dispatch(count, arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("cannot write the output");
        return RKCTL_PROBLEM;
    }
    return code;
}
