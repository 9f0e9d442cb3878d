#include "outliers_reference.h"

#include <csv.h>
#include <math.h>
#include <string.h>

#include "harness.h"

/* Nine printed digits are within 5e-9. */
static const double tolerance = 1e-8;

typedef struct sheet {
    char **cells;
    size_t count, columns;
} sheet;

typedef struct entry {
    const char *key;
    double value;
    size_t row;
} entry;

typedef struct verdict {
    bool is_outlier;
    double figures[4]; /* value, mean, stddev, z */
} verdict;

static void add_cell(void *text, size_t length, void *context)
{
    sheet *table = context;
    table->cells[table->count++] = keep(strndup(text, length));
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    sheet *table = context;
    if (table->columns == 0)
        table->columns = table->count;
    if (table->columns == 0 || table->count % table->columns != 0)
        cr_assert_fail("a row of another width ends at cell %zu", table->count);
}

static sheet parse_sheet(const char *text)
{
    const size_t length = strlen(text);
    sheet table = { .cells = keep(calloc(length + 1, sizeof(char *))) };
    struct csv_parser parser;
    cr_assert(csv_init(&parser, CSV_STRICT | CSV_APPEND_NULL) == 0);
    cr_assert(csv_parse(&parser, text, length, add_cell, end_row, &table) == length);
    cr_assert(csv_fini(&parser, add_cell, end_row, &table) == 0);
    csv_free(&parser);
    return table;
}

static const char *cell(const sheet *table, size_t row, const char *column)
{
    for (size_t i = 0; i < table->columns; i++)
        if (strcmp(table->cells[i], column) == 0 && row * table->columns + i < table->count)
            return table->cells[row * table->columns + i];
    cr_assert_fail("no '%s' in row %zu", column, row);
    return "";
}

static int by_key_then_row(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    const int order = strcmp(a->key, b->key);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static verdict judge(const entry *earlier, size_t count, double value, const outlier_rule *rule)
{
    if (count < 2 || count < rule->warmup)
        return (verdict){ 0 };
    /* Measured from the first value, so that equal values give a deviation of exactly zero. */
    const double origin = earlier[0].value;
    double offset = 0, variance = 0;
    for (size_t i = 0; i < count; i++)
        offset += (earlier[i].value - origin) / (double)count;
    for (size_t i = 0; i < count; i++)
        variance += pow(earlier[i].value - origin - offset, 2) / (double)(count - 1);
    if (variance == 0)
        return (verdict){ 0 };
    const double z = (value - origin - offset) / sqrt(variance);
    return (verdict){ fabs(z) > rule->sigma, { value, origin + offset, sqrt(variance), z } };
}

/* Indexed by row. */
static const verdict *judge_all(const sheet *input, size_t rows, const outlier_rule *rule)
{
    entry *entries = keep(calloc(rows + 1, sizeof *entries));
    size_t count = 0;
    for (size_t row = 1; row <= rows; row++) {
        const char *value = cell(input, row, rule->value);
        if (*value)
            entries[count++] = (entry){ cell(input, row, rule->key), strtod(value, NULL), row };
    }
    qsort(entries, count, sizeof *entries, by_key_then_row);

    verdict *verdicts = keep(calloc(rows + 1, sizeof *verdicts));
    for (size_t i = 0, first = 0; i < count; i++) {
        if (strcmp(entries[i].key, entries[first].key) != 0)
            first = i;
        verdicts[entries[i].row] = judge(entries + first, i - first, entries[i].value, rule);
    }
    return verdicts;
}

static double figure_error(const sheet *output, size_t line, const verdict *wanted)
{
    static const char *const names[] = { "value", "mean", "stddev", "z" };
    double largest = 0;
    for (int i = 0; i < 4; i++) {
        const double got = strtod(cell(output, line, names[i]), NULL);
        const double error = fabs(got - wanted->figures[i]) / fmax(fabs(wanted->figures[i]), 1e-3);
        if (!(error <= tolerance))
            cr_assert_fail("row %s: %s is %.9g, not %.9g", cell(output, line, "row"), names[i], got,
                           wanted->figures[i]);
        largest = fmax(largest, error);
    }
    return largest;
}

comparison expect_outliers(const char *path, const outlier_rule *rule, const char *printed)
{
    cr_assert(strstr(printed, "row,key,value,mean,stddev,z\n") == printed, "%.100s", printed);
    const sheet input = parse_sheet(read_file(path, NULL)), output = parse_sheet(printed);
    const size_t rows = input.columns ? input.count / input.columns - 1 : 0;
    const verdict *verdicts = judge_all(&input, rows, rule);

    comparison result = { 0 };
    for (size_t row = 1; row <= rows; row++) {
        if (!verdicts[row].is_outlier)
            continue;
        const size_t line = ++result.outliers;
        if (strtoul(cell(&output, line, "row"), NULL, 10) != row ||
            strcmp(cell(&output, line, "key"), cell(&input, row, rule->key)) != 0)
            cr_assert_fail("outlier %zu is row %s of key '%.40s', not row %zu", line,
                           cell(&output, line, "row"), cell(&output, line, "key"), row);
        result.largest_error =
            fmax(result.largest_error, figure_error(&output, line, &verdicts[row]));
    }
    cr_assert(output.count == (result.outliers + 1) * output.columns, "it printed too many rows");
    return result;
}
