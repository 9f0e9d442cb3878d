#include "page.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define NS_IN_SECOND UINT64_C(1000000000)

#define AS_ROW(name, type, help) { "rk_" #name, #type, help },
static const struct {
    const char *name, *type, *help;
} families[] = { FOR_EACH_FAMILY(AS_ROW) };

struct series with_label(const struct series *series, const char *label, const char *value)
{
    char *text = distinct_text(value), *quoted = must_have(malloc(2 * strlen(text) + 1));
    char *end = quoted;
    for (const char *at = text; *at; at++) {
        if (strchr("\\\"\n", *at))
            *end++ = '\\';
        *end++ = (char)(*at == '\n' ? 'n' : *at);
    }
    *end = '\0';

    struct series longer = *series;
    size_t used = strlen(longer.labels);
    snprintf(longer.labels + used, sizeof longer.labels - used, "%s%s=\"%s\"", used ? "," : "",
             label, quoted);
    free(quoted);
    free(text);
    return longer;
}

struct series with_number(const struct series *series, const char *label, uint64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    return with_label(series, label, digits);
}

/* Writes a sample up to its value. */
static FILE *begin_sample(const struct series *series, enum family family, const char *suffix)
{
    __auto_type kept = &series->page->families[family];
    if (!kept->lines)
        kept->lines = must_have(open_memstream(&kept->text, &kept->length));
    fprintf(kept->lines, *series->labels ? "%s%s{%s} " : "%s%s%s ", families[family].name, suffix,
            series->labels);
    return kept->lines;
}

/* Exact, which a double is not after 104 days. */
static struct figure in_seconds(uint64_t ns)
{
    struct figure figure;
    char *end = figure.text + snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%09" PRIu64,
                                       ns / NS_IN_SECOND, ns % NS_IN_SECOND);
    while (end[-1] == '0')
        end--;
    end[end[-1] == '.' ? -1 : 0] = '\0';
    return figure;
}

void put_count(const struct series *series, enum family family, uint64_t count)
{
    fprintf(begin_sample(series, family, ""), "%" PRIu64 "\n", count);
}

void put_seconds(const struct series *series, enum family family, uint64_t ns)
{
    fprintf(begin_sample(series, family, ""), "%s\n", in_seconds(ns).text);
}

void put_real(const struct series *series, enum family family, double value)
{
    if (isfinite(value))
        fprintf(begin_sample(series, family, ""), "%.15g\n", value);
}

void put_choice(const struct series *series, enum family family, const char *label,
                const char *choice, const char *current)
{
    struct series one = with_label(series, label, choice);
    put_count(&one, family, strcmp(choice, current) == 0);
}

void put_histogram(const struct series *series, enum family family,
                   const rk_histogram_stats *histogram)
{
    uint64_t so_far = 0;
    for (size_t at = 0; at <= RK_HISTOGRAM_BOUNDS; at++) {
        bool is_last = at == RK_HISTOGRAM_BOUNDS;
        /* As Prometheus's own clients write a bound, since queries match it as text. */
        char bound[32] = "+Inf";
        if (!is_last)
            snprintf(bound, sizeof bound, "%g", (double)histogram->bounds_ns[at] / 1e9);
        struct series bucket = with_label(series, "le", bound);
        so_far += is_last ? histogram->overflow : histogram->counts[at];
        fprintf(begin_sample(&bucket, family, "_bucket"), "%" PRIu64 "\n", so_far);
    }
    fprintf(begin_sample(series, family, "_sum"), "%s\n", in_seconds(histogram->sum_ns).text);
    fprintf(begin_sample(series, family, "_count"), "%" PRIu64 "\n", so_far);
}

/* A stream in memory fails only for lack of it. */
static void close_in_memory(FILE *stream)
{
    bool failed = ferror(stream);
    if (fclose(stream) != 0 || failed)
        must_have(NULL);
}

char *page_finish(struct page *page)
{
    char *text;
    size_t length;
    FILE *whole = must_have(open_memstream(&text, &length));
    for (size_t at = 0; at < FAMILIES; at++) {
        if (!page->families[at].lines)
            continue;
        close_in_memory(page->families[at].lines);
        fprintf(whole, "# HELP %s %s\n# TYPE %s %s\n", families[at].name, families[at].help,
                families[at].name, families[at].type);
        fputs(page->families[at].text, whole);
        free(page->families[at].text);
    }
    close_in_memory(whole);
    return text;
}
