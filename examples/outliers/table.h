/* Picks a key and a value out of each row of a CSV stream. */
#ifndef EXAMPLES_TABLE_H
#define EXAMPLES_TABLE_H

#include <csv.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_ROW_BYTES = 1 << 20 };

typedef struct column {
    const char *name;
    size_t position; /* counts from 1; 0 until the header has it */
    char *text;      /* its field in the current row, with a terminating zero */
    size_t length;
} column;

typedef struct table table;

struct table {
    /* The caller sets these, and the columns' names. */
    column key, value;
    unsigned char delimiter;
    uint64_t title_lines; /* still to be passed over, before the header */
    void (*on_header)(table *self);
    void (*on_row)(table *self, double value);
    void *context;

    uint64_t row;     /* the one being read: 0 is the header, and data rows count from 1 */
    uint64_t skipped; /* rows whose value is missing */
    char error[768];  /* what is wrong with the input, or ""; no row is passed on after it */

    struct csv_parser parser;
    size_t fields, header_fields;
    size_t row_bytes;
    bool after_cr;
    char header[200]; /* the first of its names, for error messages */
};

void table_begin(table *self);
void table_feed(table *self, const char *bytes, size_t length);

/* Takes a last row that lacks its newline, and frees what the table holds. */
void table_end(table *self);

/* Sets the error, naming the current row. The first error stays. */
__attribute__((format(printf, 2, 3))) void table_reject(table *self, const char *format, ...);

#endif
