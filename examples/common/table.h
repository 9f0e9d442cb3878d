/* Picks named columns out of each row of a CSV stream. */
#ifndef EXAMPLES_TABLE_H
#define EXAMPLES_TABLE_H

#include <csv.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_ROW_BYTES = 1 << 20, MAX_COLUMNS = 4 };

typedef struct column {
    const char *name;
    size_t position; /* counts from 1; 0 until the header has it */
    /* Its field in the current row. Only table_feed() puts a terminating zero after it. */
    const char *text;
    size_t length;
    char *copy; /* where table_feed() keeps the text */
    size_t capacity;
} column;

typedef struct table table;

struct table {
    /* The caller sets these, and the columns' names. */
    column columns[MAX_COLUMNS];
    size_t column_count;
    unsigned char delimiter;
    uint64_t title_lines;           /* to be passed over, before the header */
    void (*on_header)(table *self); /* may be NULL */
    void (*on_row)(table *self);
    void *context;

    uint64_t row;    /* the one being read: 0 is the header, and data rows count from 1 */
    uint64_t offset; /* if it is not 0, errors name this byte, as `row` does not count all rows */
    char error[768]; /* what is wrong with the input, or ""; no row is passed on after it */

    struct csv_parser parser;
    size_t fields, header_fields;
    size_t row_bytes;
    uint64_t titles_passed;
    bool after_cr;
    char header[200]; /* the first of its names, for error messages */
};

/* The argument of --delimiter. */
unsigned char delimiter_option(const char *text);

void table_begin(table *self);

/* Takes the next bytes of the stream, wherever they are cut. The caller leaves out a byte order
 * mark. */
void table_feed(table *self, const char *bytes, size_t length);

/* These two are for a caller that keeps the bytes of an unfinished row itself, and so can go on at
 * any row. They return how many bytes they used, or 0 if more must come or there is an error.
 * `is_last` says that the input ends after the bytes.
 *
 * The first starts afresh, and takes all of the input up to the end of the header. The second takes
 * one row or one blank line. */
size_t table_take_header(table *self, const char *bytes, size_t length, bool is_last);
size_t table_take_row(table *self, const char *bytes, size_t length, bool is_last);

/* Takes a last row that lacks its newline, and frees what the table holds. */
void table_end(table *self);

/* Sets the error, naming the current row. The first error stays. */
__attribute__((format(printf, 2, 3))) void table_reject(table *self, const char *format, ...);

#endif
