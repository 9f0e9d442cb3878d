#include "baseline.h"

#include <stdlib.h>

#include "report.h"
#include "text_file.h"

static double number_at(json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const char *text_at(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static bool agree_on(json_t *one, json_t *other, const char *key)
{
    json_t *first = json_object_get(one, key), *second = json_object_get(other, key);
    if (json_is_number(first) && json_is_number(second))
        return json_number_value(first) == json_number_value(second);
    return json_equal(first, second);
}

/* Returns NULL, or what is wrong with a report or with one of its parts. */
static const char *flaw_of(json_t *figures)
{
    if (!text_at(figures, "workload") || !text_at(figures, "backend"))
        return "it names no workload or no backend, so it is not from rkctl load --json";
    if (!json_is_number(json_object_get(figures, "gflops")))
        return "its gflops is missing, or is not a number";
    if (number_at(figures, "gflops") <= 0)
        return "its gflops is not above 0; make it with a load other than idle";
    if (number_at(figures, "wrong") > 0 || text_at(figures, "error"))
        return "that run failed";
    return NULL;
}

static const char *flaw_of_report(json_t *report)
{
    const char *flaw = flaw_of(report);
    json_t *parts = json_object_get(report, "parts");
    if (!flaw && parts && !json_is_array(parts))
        return "its parts are not a list";
    for (size_t at = 0; !flaw && json_array_size(parts) > 1 && at < json_array_size(parts); at++)
        flaw = flaw_of(json_array_get(parts, at));
    if (!flaw && json_is_true(json_object_get(report, "interrupted")) &&
        strcmp(text_at(report, "workload"), workload_word(LOAD_IN_TURN)) == 0)
        return "that run was interrupted, so its workloads had unequal turns";
    return flaw;
}

json_t *baseline_read(const char *path)
{
    char *text = text_file_read("baseline", path);
    if (!text)
        return NULL;
    json_error_t error;
    json_t *baseline = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    free(text);
    const char *flaw = baseline ? flaw_of_report(baseline) : NULL;
    if (baseline && !flaw)
        return baseline;
    if (flaw)
        complain("cannot use the baseline '%s': %s", path, flaw);
    else
        complain("the baseline '%s' is not JSON: line %d: %s", path, error.line, error.text);
    json_decref(baseline);
    return NULL;
}

static bool runs_on(json_t *report, json_t *backend)
{
    json_t *backends = json_object_get(report, "backends");
    for (size_t at = 0; at < json_array_size(backends); at++)
        if (json_equal(json_array_get(backends, at), backend))
            return true;
    return false;
}

/* Two runs of backend all can have different GPUs, and a part that is gone would not be compared.
 */
static bool has_all_parts(const char *path, json_t *baseline, json_t *report)
{
    json_t *parts = json_object_get(baseline, "parts");
    for (size_t at = 0; json_array_size(parts) > 1 && at < json_array_size(parts); at++) {
        json_t *backend = json_object_get(json_array_get(parts, at), "backend");
        if (runs_on(report, backend))
            continue;
        complain("the baseline '%s' is not comparable: it ran on %.80s, and this run does not",
                 path, json_string_value(backend));
        return false;
    }
    return true;
}

bool baseline_is_comparable(const char *path, json_t *baseline, json_t *report)
{
    static const char *const keys[] = { "workload", "backend", "load", "size", "threads" };
    bool is_comparable = true;
    for (size_t at = 0; at < sizeof keys / sizeof *keys; at++) {
        json_t *then = json_object_get(baseline, keys[at]);
        if (!then || agree_on(baseline, report, keys[at]))
            continue;
        char *theirs = must_have(json_dumps(then, JSON_ENCODE_ANY));
        char *ours = must_have(json_dumps(json_object_get(report, keys[at]), JSON_ENCODE_ANY));
        complain("the baseline '%s' is not comparable: its %s is %.80s, and this run's is %s", path,
                 keys[at], theirs, ours);
        free(theirs);
        free(ours);
        is_comparable = false;
    }
    if (!agree_on(baseline, report, "backend") && text_at(report, "fallback"))
        complain("this run has no GPU: %s", text_at(report, "fallback"));
    return is_comparable && has_all_parts(path, baseline, report);
}

static json_t *compare(json_t *then, json_t *now, double allowed_percent)
{
    double before = number_at(then, "gflops"), after = number_at(now, "gflops");
    double change = RK_MIN((after / before - 1) * 100, 1e300); /* JSON has no infinity */
    return must_have(json_pack("{ss ss sf sf sf sb}", "workload", text_at(now, "workload"),
                               "backend", text_at(now, "backend"), "baseline_gflops", before,
                               "gflops", after, "change_percent", change, "regression",
                               -change > allowed_percent));
}

/* gemm on a GPU would hide any other part's slowdown in the total. */
json_t *baseline_compare(json_t *baseline, json_t *report, double allowed_percent)
{
    json_t *comparisons = json_array(), *earlier = json_object_get(baseline, "parts"), *then, *now;
    json_add(comparisons, compare(baseline, report, allowed_percent));
    if (json_array_size(earlier) < 2)
        return comparisons;
    size_t at, earlier_at;
    json_array_foreach(json_object_get(report, "parts"), at, now)
    {
        json_array_foreach(earlier, earlier_at, then)
        {
            if (agree_on(then, now, "workload") && agree_on(then, now, "backend"))
                json_add(comparisons, compare(then, now, allowed_percent));
        }
    }
    return comparisons;
}

static char *describe(json_t *comparison)
{
    return format_text("%s on %s: %s GFLOP/s against the baseline's %s, %+.1f%%",
                       text_at(comparison, "workload"), text_at(comparison, "backend"),
                       speed_figure(number_at(comparison, "gflops")).text,
                       speed_figure(number_at(comparison, "baseline_gflops")).text,
                       number_at(comparison, "change_percent"));
}

void baseline_print(json_t *comparisons)
{
    for (size_t at = 0; at < json_array_size(comparisons); at++) {
        char *line = describe(json_array_get(comparisons, at));
        print_line("  %s", line);
        free(line);
    }
}

bool baseline_complain(json_t *comparisons, double allowed_percent)
{
    bool is_slower = false;
    for (size_t at = 0; at < json_array_size(comparisons); at++) {
        json_t *comparison = json_array_get(comparisons, at);
        if (!json_is_true(json_object_get(comparison, "regression")))
            continue;
        char *line = describe(comparison);
        complain("regression of more than %g%%: %s", allowed_percent, line);
        free(line);
        is_slower = true;
    }
    return is_slower;
}
