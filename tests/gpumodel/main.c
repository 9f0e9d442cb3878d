/* rk-gpu-model: estimates the kernel's speed on an H200. docs/simulator.md has the method. */
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"
#include "fail.h"
#include "host.h"
#include "targets.h"

static const char label[] = "Estimates from a model of an NVIDIA H200, not measurements";

static void print_usage(FILE *stream)
{
    fputs("usage: tools/dev gpu-model [--json | --trace] [--check] [--windows N] [CASE...]\n"
          "Runs the kernel's sm_90 machine code in a model, and estimates its speed.\n"
          "  --json       print one JSON object\n"
          "  --trace      print each warp's instructions for one trip, or one window of a flow\n"
          "  --check      fail if a case misses its target or its budget of instructions\n"
          "  --windows N  time flows for N windows; many windows include checkpoints\n"
          "The cases:",
          stream);
    for (const struct model_case *one = cases; one->name; one++)
        fprintf(stream, " %s", one->name);
    fputc('\n', stream);
}

static _Noreturn void misuse(void)
{
    print_usage(stderr);
    exit(2);
}

static const struct model_case *find_case(const char *name)
{
    for (const struct model_case *one = cases; one->name; one++)
        if (!strcmp(one->name, name))
            return one;
    fprintf(stderr, "gpu-model: there is no case '%s'\n", name);
    misuse();
}

static void print_json(const char *name, const struct figure *figure)
{
    printf(",\n  \"%s\": {\"estimate\": true", name);
    for (; figure->name; figure++)
        printf(isnan(figure->value) ? ", \"%s\": null" : ", \"%s\": %.2f", figure->name,
               figure->value);
    putchar('}');
}

static void print_text(const char *name, const struct figure *figure)
{
    bool is_time = !strcmp(figure->name, "ns"), is_bytes = !strcmp(name, "large");
    printf("%-18s est. %6.2f %-4s", name,
           figure->value / (is_time    ? 1e3
                            : is_bytes ? 1e9
                                       : 1e6),
           is_time    ? "us"
           : is_bytes ? "GB/s"
                      : "M/s");
    while ((++figure)->name)
        if (!isnan(figure->value))
            printf("  %s %g", figure->name,
                   figure->value < 10 ? figure->value : round(figure->value));
    putchar('\n');
}

static bool json, checks, has_missed;

static void run_case(const struct model_case *one)
{
    struct figures figures = one->run();
    (json ? print_json : print_text)(one->name, figures.list);
    if (fflush(stdout))
        fail("cannot write the results");
    has_missed |= checks && !meets_targets(one->name, figures.list);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        { "json", no_argument, NULL, 'j' },  { "trace", no_argument, NULL, 't' },
        { "check", no_argument, NULL, 'c' }, { "windows", required_argument, NULL, 'w' },
        { "help", no_argument, NULL, 'h' },  { 0 }
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        char *end = "";
        if (option == 'h') {
            print_usage(stdout);
            return 0;
        }
        json |= option == 'j';
        checks |= option == 'c';
        wants_trace |= option == 't';
        if (option == 'w')
            flow_windows = strtoul(optarg, &end, 10);
        if (option == '?' || *end || (option == 'w' && flow_windows - 1 >= 100000) ||
            (json && wants_trace))
            misuse();
    }
    for (int at = optind; at < argc; at++)
        find_case(argv[at]);

    /* These would override the settings that the cases ask for. */
    if (unsetenv("RK_BACKEND") || unsetenv("RK_RESIDENCY") || unsetenv("RK_RECOVERY"))
        fail("cannot change the environment");
    printf(json ? "{\n  \"note\": \"%s\"" : "%s\n", label);
    for (int at = optind; at < argc; at++)
        run_case(find_case(argv[at]));
    for (const struct model_case *one = cases; optind == argc && one->name; one++)
        run_case(one);
    if ((json && puts("\n}") < 0) || fflush(stdout))
        fail("cannot write the results");
    return has_missed;
}
