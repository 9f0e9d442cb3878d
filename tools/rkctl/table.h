/* Rows of text in aligned columns. */
#ifndef RKCTL_TABLE_H
#define RKCTL_TABLE_H

#include <stdbool.h>
#include <stddef.h>

struct column {
    const char *heading;
    bool to_the_right;
};

struct table {
    const struct column *columns;
    size_t column_count;
    char **cells; /* row by row, the headings first */
    size_t cell_count;
};

struct table table_start(const struct column *columns, size_t count);

/* Adds the next cell, made safe for the terminal. */
void table_add(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the table, indented by two, and frees it. */
void table_finish(struct table *table);

#endif
