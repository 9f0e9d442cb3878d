#include "harness/report.h"

#include <math.h>

#include "harness/contest.h"
#include "variant.h"

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* NAN for null. */
static double number_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static void print_each(const json_t *object, const char *key, void (*print)(const json_t *))
{
    const json_t *array = json_object_get(object, key);
    for (size_t at = 0; at < json_array_size(array); at++)
        print(json_array_get(array, at));
}

static void print_cpu(const json_t *cpu)
{
    printf(" %d", (int)json_integer_value(cpu));
}

void print_machine(const json_t *machine)
{
    printf("rk %s on %s, with %s; CPUs", text_of(machine, "rk"), text_of(machine, "cpu"),
           text_of(machine, "isa"));
    print_each(machine, "cpus", print_cpu);
    printf("\nFigures are medians of the rounds (least to most). A round trip includes %.0f ns of "
           "clock.\nA ratio is the median of each round's, against the peer that does best.\n",
           number_of(machine, "clock_ns"));
    if (json_array_size(json_object_get(machine, "cpus")) < 2)
        puts("With one CPU, threads that wait for each other take turns: the timings mean little.");
    if (kernel_variant.define)
        printf("The kernel is the variant -D%s. Any estimate is of the default kernel.\n",
               kernel_variant.define);
    if (settings.quick)
        puts("A quick run only checks results, at smaller sizes than named, and judges no target.");
}

static int decimals_for(double value)
{
    return value >= 100 ? 0 : value >= 10 ? 1 : 2;
}

static void print_figure(const json_t *figure)
{
    double median = number_of(figure, "median");
    int decimals = decimals_for(median);
    printf("  %s %.*f %s (%.*f to %.*f)", text_of(figure, "measure"), decimals, median,
           text_of(figure, "unit"), decimals, number_of(figure, "least"), decimals,
           number_of(figure, "most"));
}

static void print_estimate(const json_t *contender)
{
    const json_t *estimate = json_object_get(contender, "estimate");
    double value = number_of(estimate, "value");
    double median = number_of(json_array_get(json_object_get(contender, "figures"), 0), "median");
    if (isnan(value))
        return;
    printf("  [estimated %s %.*f %s", text_of(estimate, "measure"), decimals_for(value), value,
           text_of(estimate, "unit"));
    if (!isnan(median) && value > 0)
        printf("; measured is %.2fx that", median / value);
    putchar(']');
}

static void print_contender(const json_t *contender)
{
    printf("  %-40s", text_of(contender, "name"));
    if (text_of(contender, "missing"))
        printf("  not measured: it needs %s", text_of(contender, "missing"));
    else if (json_is_null(json_object_get(contender, "figures")))
        printf("  correct");
    print_each(contender, "figures", print_figure);
    print_estimate(contender);
    putchar('\n');
}

static void print_spread(const json_t *spread)
{
    printf(" (%.2f to %.2f; middle half %.2f to %.2f)", number_of(spread, "least"),
           number_of(spread, "most"), number_of(spread, "lower_quartile"),
           number_of(spread, "upper_quartile"));
}

static void print_absent(const json_t *names)
{
    for (size_t at = 0; at < json_array_size(names); at++)
        printf("%s%s", at ? "; " : "; lacks ", json_string_value(json_array_get(names, at)));
}

static void print_target(const json_t *target)
{
    const char *peer = text_of(target, "peer");
    const json_t *met = json_object_get(target, "met");
    double value = number_of(target, "value");
    double least = number_of(target, "least"), most = number_of(target, "most");

    printf("  => %s of %s", text_of(target, "measure"), text_of(target, "contender"));
    if (peer)
        printf(" / %s", peer);
    if (isnan(value)) {
        printf(": not measured");
    } else {
        printf(": %.2f%s", value, peer ? "x" : "");
        print_spread(json_object_get(target, "spread"));
    }
    if (!isnan(least) && !isnan(most))
        printf("; target %g to %g", least, most);
    else if (!isnan(least))
        printf("; target at least %g", least);
    else if (!isnan(most))
        printf("; target at most %g", most);
    fputs(json_is_null(met) ? "" : json_is_true(met) ? ": met" : ": MISSED", stdout);
    print_absent(json_object_get(target, "lacks"));
    putchar('\n');
}

static void print_note(const json_t *note)
{
    printf("  Note: %s\n", json_string_value(note));
}

void print_result(const json_t *result)
{
    const char *device = text_of(result, "device");
    int rounds = (int)number_of(result, "rounds");
    printf("\n%s: %s (%d round%s%s%s)\n", text_of(result, "name"), text_of(result, "title"), rounds,
           rounds == 1 ? "" : "s", device ? ", GPU: " : "", device ? device : "");
    print_each(result, "contenders", print_contender);
    if (json_is_object(json_object_get(result, "ping_pong"))) {
        printf("  %-40s", "(a bare ping-pong before each round)");
        print_figure(json_object_get(result, "ping_pong"));
        putchar('\n');
    }
    print_each(result, "targets", print_target);
    print_each(result, "notes", print_note);
}
