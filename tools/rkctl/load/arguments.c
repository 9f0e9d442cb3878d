#include "arguments.h"

#include <math.h>
#include <rk/base.h>
#include <stdlib.h>

#include "command_line.h"
#include "config.h"
#include "failure.h"
#include "text.h"

#define SHORTEST_SECONDS 0.001
#define LONGEST_SECONDS 1e9

/* A setting's key is FIRST_SETTING plus its number. */
enum { CONFIG = 256, DURATION, JSON, BASELINE, FAIL_ON_REGRESSION, FIRST_SETTING };

const struct parameter request_parameters[] = {
    { "workload", FIRST_SETTING + SETTING_WORKLOAD, "W",
      "gemm (default), conv2d, attention, bandwidth, elementwise, reduction, or all in turn",
      workload_word },
    { "load", FIRST_SETTING + SETTING_LOAD, "LEVEL",
      "idle (default), light, medium, heavy or stress: 0, 25, 50, 75 or 100% of the capacity that "
      "it measures first",
      level_word },
    { "backend", FIRST_SETTING + SETTING_BACKEND, "B",
      "simd, cuda, opencl, or all (default): the CPU and a GPU of each kind, at once",
      backend_word },
    { "size", FIRST_SETTING + SETTING_SIZE, "ELEMENTS", "of a matrix or vector; default 1048576" },
    { "threads", FIRST_SETTING + SETTING_THREADS, "N",
      "SIMD workers; default: the CPUs that it may use" },
    { "device", FIRST_SETTING + SETTING_DEVICE, "N",
      "the N of cuda:N, or of opencl:N with --backend opencl; default 0" },
    { "deterministic", FIRST_SETTING + SETTING_DETERMINISTIC, "on|off",
      "the same operands, and so the same checksum, on every run", .is_optional = true },
    { "refresh", FIRST_SETTING + SETTING_REFRESH, "MS", "of the screen; default 100" },
    { "show-fps", FIRST_SETTING + SETTING_SHOW_FPS, "on|off", "the screen's frame statistics",
      .is_optional = true },
    { "config", CONFIG, "FILE", "lines such as 'load = medium' for the above; flags win" },
    { "duration", DURATION, "SECONDS", "no screen: run for that long, and print the report" },
    { "json", JSON, .help = "no screen: print the report as JSON" },
    { "baseline", BASELINE, "FILE", "compare with an earlier JSON report" },
    { "fail-on-regression", FAIL_ON_REGRESSION, "PERCENT",
      "exit with 1 if GFLOP/s has fallen by more" },
    { 0 },
};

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

static int take_option(int option, const char *value, struct flags *flags, struct request *request)
{
    switch (option) {
    case CONFIG:
        flags->config = value;
        return LOAD_OK;
    case DURATION:
        return take_duration(request, value);
    case JSON:
        request->as_json = true;
        return LOAD_OK;
    case BASELINE:
        request->baseline = value;
        return LOAD_OK;
    case FAIL_ON_REGRESSION:
        return take_percent(request, value);
    default:
        return take_setting(flags, option - FIRST_SETTING, value);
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
    struct command_line line = { &load_command, count, arguments };
    struct flags flags = { 0 };
    *request = (struct request){ .settings = settings_default(),
                                 .duration_ns = RK_FOREVER,
                                 .allowed_percent = INFINITY };
    for (int key; (key = command_line_next(&line));) {
        *code = take_option(key, line.value, &flags, request);
        if (*code)
            return false;
    }
    *code = line.operands ? lay_over_config(&flags, request) : line.code;
    return line.operands && !*code;
}

bool request_has_screen(const struct request *request)
{
    return request->duration_ns == RK_FOREVER && !request->as_json;
}
