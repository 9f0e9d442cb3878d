#include "runs.h"

#include <stdarg.h>

__attribute__((format(printf, 2, 0))) static struct outcome
run_words(const char *last, const char *format, va_list list)
{
    char text[2 * PATH_MAX], *rest = text;
    const char *words[16] = { "load" };
    size_t count = 1;
    vsnprintf(text, sizeof text, format, list);
    for (const char *word; (word = strtok_r(rest, " ", &rest)); words[count++] = word)
        cr_assert_lt(count, COUNT_OF(words) - 3);
    words[count] = last;
    return run_rkctl(words);
}

struct outcome load(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    struct outcome outcome = run_words(NULL, format, list);
    va_end(list);
    return outcome;
}

json_t *load_report(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    struct outcome outcome = run_words("--json", format, list);
    va_end(list);
    cr_assert(outcome.code == 0 && outcome.json, "exit code %d: %s", outcome.code, outcome.errors);
    expect_promised_keys(outcome.json);
    return outcome.json;
}

void expect_promised_keys(json_t *report)
{
    cr_expect(json_is_string(json_at(report, "workload")));
    cr_expect(json_is_string(json_at(report, "backend")));
    cr_expect(json_is_integer(json_at(report, "messages")));
    cr_expect(json_is_number(json_at(report, "gflops")));
    json_at(report, "latency_ns.p99");
    json_at(report, "checksum");
}

void expect_refusal(struct outcome outcome, int code, const char *words)
{
    cr_expect_eq(outcome.code, code, "exit code %d for '%s'", outcome.code, words);
    expect_holds(outcome.errors, words);
    cr_expect_str_empty(outcome.out);
}

double number_at(json_t *value, const char *path)
{
    cr_assert(json_is_number(json_at(value, path)), "%s is not a number", path);
    return json_number_value(json_at(value, path));
}

struct path save(const char *name, const char *text)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", getenv("RK_STATS_DIR"), name);
    FILE *file = fopen(path.text, "we");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return path;
}

void prepare_runs(void)
{
    stats_folder_make();
    MUST(unsetenv("RK_BACKEND"));
}

void prepare_runs_without_gpu(void)
{
    prepare_runs();
    MUST(setenv("CUDA_VISIBLE_DEVICES", "", 1));
    MUST(setenv("GPUSIM_DEVICES", "0", 1));
}
