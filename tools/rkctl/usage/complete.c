/* rkctl complete WORD...: what may stand in the place of the last word, for rkctl.bash.
 *
 * The words are those after "rkctl", up to the cursor. The answer's first line is "files",
 * "program N" if a command line starts at the Nth word, or "words", with one on each further line.
 * No answer means that nothing fits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "survey.h"
#include "text.h"

static const struct parameter *operand_after(const struct command *command,
                                             const struct parameter *previous)
{
    EACH_PARAMETER(parameter, command)
        if (!parameter->option && (!previous || parameter > previous))
            return parameter;
    return NULL;
}

static const struct parameter *option_spelt(const struct command *command, const char *word)
{
    EACH_PARAMETER(parameter, command) {
        if (parameter->option && word[1] == '-' && strcmp(word + 2, parameter->option) == 0)
            return parameter;
        if (parameter->has_letter && word[1] == parameter->key && !word[2])
            return parameter;
    }
    return NULL;
}

/* A name may hold any byte, and one that a terminal would not simply show is left out. */
static void offer_name(const char *name)
{
    char *shown = terminal_text(name);
    if (strcmp(shown, name) == 0)
        puts(name);
    free(shown);
}

/* The actors of that runtime, or for NULL the runtimes. */
static void offer_names(const char *runtime)
{
    struct survey survey;
    (void)survey_take(&survey, runtime); /* what cannot be read is not offered */
    for (size_t at = 0; at < survey.count; at++) {
        const struct surveyed *found = &survey.runtimes[at];
        if (!runtime)
            offer_name(found->runtime.name);
        for (size_t actor = 0; runtime && actor < found->runtime.actors; actor++)
            offer_name(found->actors[actor].name);
    }
    survey_free(&survey);
}

static void offer_values(const struct parameter *parameter, const char *runtime)
{
    for (uint64_t at = 0; parameter->choice && parameter->choice(at); at++)
        puts(parameter->choice(at));
    if (strcmp(parameter->value, "NAME") == 0) {
        offer_names(NULL);
    } else if (strcmp(parameter->value, "ACTOR") == 0) {
        offer_names(runtime);
    } else if (strchr(parameter->value, '|')) {
        for (const char *letter = parameter->value; *letter; letter++)
            putchar(*letter == '|' ? '\n' : *letter);
        putchar('\n');
    }
}

static void offer_options(const struct command *command)
{
    puts("words\n--help");
    EACH_PARAMETER(parameter, command)
        if (parameter->option)
            printf("--%s\n", parameter->option);
}

static void offer_parameter(const struct command *command, const struct parameter *parameter,
                            const char *runtime)
{
    if (strcmp(parameter->value, "FILE") == 0) {
        puts("files");
        return;
    }
    puts("words");
    offer_values(parameter, runtime);
    const struct parameter *next = operand_after(command, parameter);
    if (!parameter->option && parameter->is_optional && next)
        offer_values(next, runtime);
}

/* Where the value of the option at words[at] stands, or `at` if it has none. Bash makes three words
 * of --option=value, and two while the value is still empty. */
static int place_of_value(const struct parameter *option, char **words, int at)
{
    if (!option || !option->value)
        return at;
    if (strcmp(words[at + 1], "=") == 0)
        return at + 2;
    return option->is_optional ? at : at + 1;
}

/* words[0] is the command's name, and words[last] is being typed. */
static void complete_arguments(const struct command *command, char **words, int last)
{
    const struct parameter *operand = operand_after(command, NULL);
    const char *runtime = "";
    bool takes_options = true;
    for (int at = 1; at <= last; at++) {
        const bool is_option = takes_options && words[at][0] == '-';
        if (is_option && at == last) {
            offer_options(command);
        } else if (is_option) {
            const struct parameter *option = option_spelt(command, words[at]);
            takes_options = strcmp(words[at], "--") != 0;
            at = place_of_value(option, words, at);
            if (option && at >= last)
                offer_parameter(command, option, runtime);
        } else if (!operand) {
            if (at == last && takes_options)
                offer_options(command);
        } else if (operand->is_program) {
            printf("program %d\n", at + 1);
            return;
        } else if (at == last) {
            offer_parameter(command, operand, runtime);
        } else {
            runtime = strcmp(operand->value, "NAME") == 0 ? words[at] : runtime;
            operand = operand_after(command, operand);
        }
    }
}

static int run(int count, char **arguments)
{
    if (count > 2) {
        const struct command *command = command_named(arguments[1]);
        if (command && command->purpose)
            complete_arguments(command, arguments + 1, count - 2);
        return RKCTL_OK;
    }
    puts("words\n--help\n--version");
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->purpose)
            puts((*command)->name);
    return RKCTL_OK;
}

const struct command complete_command = { .name = "complete", .run = run };
