#include "table.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "program.h"

#define HEADER_HINT                                                                            \
    "the header must name the columns exactly, lines above it need --skip N, and a separator " \
    "other than a comma needs --delimiter ';' or --delimiter tab"

void table_reject(table *self, const char *format, ...)
{
    if (self->error[0])
        return;
    const int used = self->row
                         ? snprintf(self->error, sizeof self->error, "row %" PRIu64 ": ", self->row)
                         : snprintf(self->error, sizeof self->error, "header row: ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->error + used, sizeof self->error - used, format, arguments);
    va_end(arguments);
}

static void match_name(table *self, column *wanted, const char *text, size_t length)
{
    if (length != strlen(wanted->name) || memcmp(text, wanted->name, length) != 0)
        return;
    if (wanted->position)
        table_reject(self, "columns %zu and %zu are both named '%s'; rename one", wanted->position,
                     self->fields, wanted->name);
    wanted->position = self->fields;
}

static void keep_field(const table *self, column *wanted, const char *text, size_t length)
{
    if (wanted->position != self->fields)
        return;
    char *room = realloc(wanted->text, length + 1);
    if (!room)
        fail("out of memory for a field of %zu bytes", length);
    wanted->text = memcpy(room, text, length + 1);
    wanted->length = length;
}

static void on_field(void *text, size_t length, void *context)
{
    table *self = context;
    self->fields++;
    if (self->row > 0) {
        keep_field(self, &self->key, text, length);
        keep_field(self, &self->value, text, length);
        return;
    }
    match_name(self, &self->key, text, length);
    match_name(self, &self->value, text, length);
    const size_t used = strlen(self->header);
    snprintf(self->header + used, sizeof self->header - used, "%s'%s'", used ? ", " : "",
             (const char *)text);
}

static void end_header(table *self)
{
    const column *missing = !self->key.position     ? &self->key
                            : !self->value.position ? &self->value
                                                    : NULL;
    self->header_fields = self->fields;
    if (missing)
        table_reject(self, "no column '%.100s' among %s; " HEADER_HINT, missing->name,
                     self->header);
    else
        self->on_header(self);
}

/* These are what spreadsheets, databases, R, Python and C write where there is no number. */
static bool is_missing(const column *field)
{
    static const char *const words[] = {
        "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "\\N"
    };
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (field->length == strlen(words[i]) && strcasecmp(field->text, words[i]) == 0)
            return true;
    return strspn(field->text, " \t") == field->length;
}

static void end_data_row(table *self)
{
    const column *field = &self->value;
    double value;
    /* A field too many or too few shifts the others, so such a row is never guessed at. */
    if (self->fields != self->header_fields)
        table_reject(self, "%zu field%s, but the header has %zu", self->fields,
                     self->fields == 1 ? "" : "s", self->header_fields);
    else if (is_missing(field))
        self->skipped++;
    else if (parse_number(field->text, field->length, &value))
        self->on_row(self, value);
    else
        table_reject(self,
                     "'%.60s' in column '%.100s' is not a number; write it like -1234.5, with no "
                     "unit or thousands separator, or leave it empty",
                     field->text, field->name);
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    table *self = context;
    self->row_bytes = 0;
    if (self->error[0] || self->fields == 0) /* a blank line has no fields */
        return;
    if (self->row == 0)
        end_header(self);
    else
        end_data_row(self);
    self->row++;
    self->fields = 0;
}

void table_begin(table *self)
{
    if (csv_init(&self->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL | CSV_REPALL_NL) !=
        0)
        fail("cannot set up the CSV parser");
    csv_set_delim(&self->parser, self->delimiter);
    csv_set_blk_size(&self->parser, 65536); /* a long field grows in these steps */
}

static void parse(table *self, const char *bytes, size_t length)
{
    if (csv_parse(&self->parser, bytes, length, on_field, on_row_end, self) == length)
        return;
    if (csv_error(&self->parser) == CSV_EPARSE)
        table_reject(self,
                     "a misplaced quote in field %zu; put the whole field in quotes, and double "
                     "those within it%s",
                     self->fields + 1, self->row == 0 ? "; " HEADER_HINT : "");
    else
        table_reject(self, "%s", csv_strerror(csv_error(&self->parser)));
}

/* Takes a piece of one line, and the CR or LF that ends it, if that has arrived. */
static void feed_line(table *self, const char *bytes, size_t length, bool ends)
{
    const bool ends_crlf = self->after_cr && bytes[0] == '\n';
    self->after_cr = ends && bytes[length] == '\r';
    if (self->row_bytes + length > MAX_ROW_BYTES) {
        table_reject(self, "longer than %d bytes; is a closing quote missing?", MAX_ROW_BYTES);
        return;
    }
    self->row_bytes += length + ends;
    if (self->title_lines == 0) {
        parse(self, bytes, length + ends);
    } else if (ends) { /* A title need not be valid CSV, so the parser never sees it. */
        self->title_lines -= !ends_crlf;
        self->row_bytes = 0;
    }
}

void table_feed(table *self, const char *bytes, size_t length)
{
    for (size_t start = 0, end; start < length && !self->error[0]; start = end + 1) {
        for (end = start; end < length && bytes[end] != '\r' && bytes[end] != '\n';)
            end++;
        feed_line(self, bytes + start, end - start, end < length);
    }
}

void table_end(table *self)
{
    if (!self->error[0] && csv_fini(&self->parser, on_field, on_row_end, self) != 0)
        table_reject(self, "the quote that opens field %zu is never closed", self->fields + 1);
    if (self->row == 0)
        table_reject(self, "missing, for the input is empty, or --skip passes over all of it");
    csv_free(&self->parser);
    free(self->key.text);
    free(self->value.text);
}
