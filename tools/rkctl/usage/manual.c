/* rkctl manual: prints rkctl(1) in roff. The build runs it. */
#include <rk/base.h>
#include <stdlib.h>

#include "help.h"

static const char head[] =
    ".ad l\n.nh\n"
    ".SH NAME\n"
    "rkctl \\- watch, steer and test programs that use rk\n"
    ".SH SYNOPSIS\n"
    ".B rkctl\n.I COMMAND\n.RI [ ARGUMENT ...]\n.br\n"
    ".B rkctl\n.BR \\-\\-help \" | \" \\-\\-version\n"
    ".SH DESCRIPTION\n"
    "rk runs actors in a persistent CUDA or OpenCL kernel, or on SIMD workers.\n"
    "rkctl works from outside a program's process, on the runtimes of the same user.\n"
    "A runtime has the name that its program gave it, or else PROGRAM\\-PID.\n"
    ".PP\n"
    "Every command also takes\n.B \\-h\nor\n.BR \\-\\-help .\n"
    ".SH COMMANDS\n";

static const char foot[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B RK_STATS_DIR\n"
    "The folder of the runtimes' stats files and control sockets; default /dev/shm.\n"
    "It must be the same for rkctl as for the programs.\n"
    ".SH SEE ALSO\n"
    "The manual in docs/ of rk's source.\n";

/* A line of text. Unescaped, roff would take some lines for requests, and set a dash or a quote as
 * a character that cannot be searched for or pasted. */
static void print_text(const char *before, const char *text, const char *after)
{
    printf("\\&%s", before);
    for (; *text; text++) {
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            putchar(*text);
    }
    puts(after);
}

static void print_bold(char *text)
{
    print_text("\\fB", text, "\\fR");
    free(text);
}

static void print_command(const struct command *command)
{
    printf(".SS %s\n", command->name);
    print_bold(synopsis_of(command));
    puts(".PP");
    print_text("", command->purpose, ".");
    EACH_PARAMETER(parameter, command) {
        puts(".TP");
        print_bold(label_of(parameter));
        print_text("", parameter->help, "");
    }
    if (command->details) {
        puts(".PP");
        print_text("", command->details, "");
    }
    puts(".PP");
    print_text("Exit code: ", command->exit_codes, "");
}

static int run(int count, char **arguments)
{
    if (count > 1)
        return command_misused(&manual_command, "unexpected argument", arguments[1]);
    /* With no date, two builds of one source give the same page. */
    printf(".TH RKCTL 1 \"\" \"rk %s\"\n%s", rk_version(), head);
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->purpose)
            print_command(*command);
    fputs(foot, stdout);
    return RKCTL_OK;
}

const struct command manual_command = { .name = "manual", .run = run };
