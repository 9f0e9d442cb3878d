#include "arguments.h"

#include <getopt.h>
#include <math.h>
#include <rk/base.h>
#include <stdlib.h>

#include "commands.h"
#include "config.h"
#include "failure.h"
#include "text.h"

#define SHORTEST_SECONDS 0.001
#define LONGEST_SECONDS 1e9

/* getopt_long() gives a setting as FIRST_SETTING plus its number. */
enum { CONFIG = 256, DURATION, JSON, BASELINE, FAIL_ON_REGRESSION, FIRST_SETTING };

struct flags {
    const char *config;
    bool is_given[SETTING_COUNT];
    uint64_t values[SETTING_COUNT];
};

static int take_setting(struct flags *flags, enum setting setting, const char *text)
{
    char *problem = setting_parse(setting, text ? text : "on", &flags->values[setting]);
    flags->is_given[setting] = true;
    if (!problem)
        return LOAD_OK;
    complain("--%s", problem);
    free(problem);
    return LOAD_REFUSED;
}

/* NAN unless the text is a number, perhaps with that unit after it. */
static double number_in(const char *text, const char *unit)
{
    char *end;
    double number = strtod(text, &end);
    return end != text && (!*end || strcmp(end, unit) == 0) ? number : NAN;
}

static int take_duration(struct request *request, const char *text)
{
    double seconds = number_in(text, "s");
    if (!(seconds >= SHORTEST_SECONDS && seconds <= LONGEST_SECONDS))
        return command_misused(&load_command, "--duration is seconds from 0.001 to 1e9, not", text);
    request->duration_ns = llround(seconds * 1e9);
    return LOAD_OK;
}

static int take_percent(struct request *request, const char *text)
{
    request->allowed_percent = number_in(text, "%");
    if (request->allowed_percent >= 0 && request->allowed_percent < 100)
        return LOAD_OK;
    return command_misused(&load_command,
                           "--fail-on-regression is a percentage from 0 to under 100, not", text);
}

static int take_option(int option, char **arguments, struct flags *flags, struct request *request)
{
    switch (option) {
    case CONFIG:
        flags->config = optarg;
        return LOAD_OK;
    case DURATION:
        return take_duration(request, optarg);
    case JSON:
        request->as_json = true;
        return LOAD_OK;
    case BASELINE:
        request->baseline = optarg;
        return LOAD_OK;
    case FAIL_ON_REGRESSION:
        return take_percent(request, optarg);
    case ':':
        return command_misused(&load_command, "a value is missing after", arguments[optind - 1]);
    case '?':
        return command_bad_option(&load_command, arguments);
    default:
        return take_setting(flags, option - FIRST_SETTING, optarg);
    }
}

static int check_whole(const struct request *request)
{
    if (isfinite(request->allowed_percent) && !request->baseline)
        complain("--fail-on-regression needs --baseline FILE");
    else if (request->baseline && request->duration_ns == RK_FOREVER)
        complain("--baseline needs --duration SECONDS");
    else if (request->baseline && request->settings.level == LOAD_IDLE)
        complain("idle sends nothing to compare with a baseline; give the baseline's --load");
    else
        return LOAD_OK;
    return LOAD_REFUSED;
}

static int lay_over_config(const struct flags *flags, struct request *request)
{
    if (flags->config && !config_read(flags->config, &request->settings))
        return LOAD_REFUSED;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (flags->is_given[setting])
            *setting_in(&request->settings, setting) = flags->values[setting];
    return check_whole(request);
}

bool request_parse(int count, char **arguments, struct request *request, int *code)
{
    enum { OTHERS = 6 };
    struct option options[OTHERS + SETTING_COUNT + 1] = {
        { "config", required_argument, NULL, CONFIG },
        { "duration", required_argument, NULL, DURATION },
        { "json", no_argument, NULL, JSON },
        { "baseline", required_argument, NULL, BASELINE },
        { "fail-on-regression", required_argument, NULL, FAIL_ON_REGRESSION },
        { "help", no_argument, NULL, 'h' },
    };
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        options[OTHERS + setting] =
            (struct option){ setting_name(setting),
                             setting_is_switch(setting) ? optional_argument : required_argument,
                             NULL, FIRST_SETTING + (int)setting };

    struct flags flags = { 0 };
    *request = (struct request){ .settings = settings_default(),
                                 .duration_ns = RK_FOREVER,
                                 .allowed_percent = INFINITY };
    for (int option; (option = getopt_long(count, arguments, ":h", options, NULL)) != -1;) {
        *code = option == 'h' ? command_help(&load_command)
                              : take_option(option, arguments, &flags, request);
        if (option == 'h' || *code)
            return false;
    }
    *code = optind < count
                ? command_misused(&load_command, "unexpected argument", arguments[optind])
                : lay_over_config(&flags, request);
    return !*code;
}

bool request_has_screen(const struct request *request)
{
    return request->duration_ns == RK_FOREVER && !request->as_json;
}
