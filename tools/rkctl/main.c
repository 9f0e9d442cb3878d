/* rkctl: finds the command and runs it. */
#include <getopt.h>
#include <locale.h>
#include <rk/base.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "text.h"

static const struct command *const commands[] = {
    &status_command, &top_command,  &health_command,   &pause_command,   &resume_command,
    &move_command,   &send_command, &recv_command,     &profile_command, &metrics_command,
    &trace_command,  &load_command, &snapshot_command, &doctor_command,  &probe_command
};
enum { COMMANDS = sizeof commands / sizeof *commands };

static void print_overview(FILE *out)
{
    fputs("Usage: rkctl COMMAND [ARGUMENT...]\n"
          "       rkctl --help | --version\n\n"
          "Commands:\n",
          out);
    for (size_t at = 0; at < COMMANDS; at++)
        if (commands[at]->purpose)
            fprintf(out, "  %-8s %s\n", commands[at]->name, commands[at]->purpose);
    fputs("\n'rkctl COMMAND --help' says more.\n", out);
}

int command_help(const struct command *command)
{
    printf("Usage: rkctl %s %s\n\n%s.\n\n%s", command->name, command->arguments, command->purpose,
           command->details);
    return RKCTL_OK;
}

int command_misused(const struct command *command, const char *problem, const char *argument)
{
    complain("%s '%s'", problem, argument);
    fprintf(stderr, "Usage: rkctl %s %s\n", command->name, command->arguments);
    return RKCTL_USAGE;
}

int command_bad_option(const struct command *command, char **arguments)
{
    /* optind stays put inside a cluster of short options. */
    const char letter[] = { '-', (char)optopt, '\0' };
    const char *last = arguments[optind - 1];
    return command_misused(command, "bad option",
                           optopt && strncmp(last, "--", 2) != 0 ? letter : last);
}

int command_check_one_argument(const struct command *command, int count, char **arguments)
{
    if (count == optind)
        return command_misused(command, "an argument is missing after", arguments[count - 1]);
    if (count - optind > 1)
        return command_misused(command, "unexpected argument", arguments[optind + 1]);
    return RKCTL_OK;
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
    for (size_t at = 0; at < COMMANDS; at++)
        if (strcmp(word, commands[at]->name) == 0)
            return commands[at]->run(count - 1, arguments + 1);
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
