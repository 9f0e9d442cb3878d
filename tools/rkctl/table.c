#include "table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "text.h"

struct table table_start(const struct column *columns, size_t count)
{
    struct table table = { .columns = columns, .column_count = count };
    for (size_t at = 0; at < count; at++)
        table_add(&table, "%s", columns[at].heading);
    return table;
}

void table_add(struct table *table, const char *format, ...)
{
    char *text;
    va_list list;
    va_start(list, format);
    int length = vasprintf(&text, format, list);
    va_end(list);
    text = must_have(length < 0 ? NULL : text);
    table->cells = must_have(reallocarray(table->cells, table->cell_count + 1, sizeof(char *)));
    table->cells[table->cell_count++] = terminal_text(text);
    free(text);
}

void table_finish(struct table *table)
{
    size_t *widths = must_have(calloc(table->column_count, sizeof *widths));
    for (size_t at = 0; at < table->cell_count; at++) {
        size_t width = terminal_width(table->cells[at]);
        if (width > widths[at % table->column_count])
            widths[at % table->column_count] = width;
    }
    for (size_t at = 0; at < table->cell_count; at++) {
        size_t column = at % table->column_count;
        int padding = (int)(widths[column] - terminal_width(table->cells[at]));
        bool last = column + 1 == table->column_count;
        if (table->columns[column].to_the_right)
            printf("  %*s%s", padding, "", table->cells[at]);
        else
            printf("  %s%*s", table->cells[at], last ? 0 : padding, "");
        if (last)
            putchar('\n');
        free(table->cells[at]);
    }
    free(widths);
    free(table->cells);
    *table = (struct table){ 0 };
}
