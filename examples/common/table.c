#include "table.h"

#include <endian.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "program.h"

#define EACH_BYTE UINT64_C(0x0101010101010101)

enum { MAX_SPLIT_FIELDS = 256 };

#define HEADER_HINT                                                                            \
    "the header must name the columns exactly, lines above it need --skip N, and a separator " \
    "other than a comma needs --delimiter ';' or --delimiter tab"

unsigned char delimiter_option(const char *text)
{
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        return '\t';
    if (strlen(text) != 1 || strchr("\"\r\n", text[0]))
        fail_usage("--delimiter takes 'tab' or one ASCII character other than a quote, not '%s'",
                   text);
    return (unsigned char)text[0];
}

void table_reject(table *self, const char *format, ...)
{
    if (self->error[0])
        return;
    const int used = self->offset ? snprintf(self->error, sizeof self->error,
                                             "the row at byte %" PRIu64 ": ", self->offset)
                     : self->row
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
    if (length >= wanted->capacity) {
        wanted->capacity = 2 * length + 1;
        if (!(wanted->copy = realloc(wanted->copy, wanted->capacity)))
            fail("out of memory for a field of %zu bytes", length);
    }
    wanted->text = memcpy(wanted->copy, text, length + 1);
    wanted->length = length;
}

static void on_field(void *text, size_t length, void *context)
{
    table *self = context;
    self->fields++;
    for (size_t at = 0; at < self->column_count; at++)
        if (self->row > 0)
            keep_field(self, &self->columns[at], text, length);
        else
            match_name(self, &self->columns[at], text, length);
    if (self->row > 0)
        return;
    const size_t used = strlen(self->header);
    snprintf(self->header + used, sizeof self->header - used, "%s'%s'", used ? ", " : "",
             (const char *)text);
}

static void end_header(table *self)
{
    self->header_fields = self->fields;
    for (size_t at = 0; at < self->column_count; at++)
        if (!self->columns[at].position)
            table_reject(self, "no column '%.100s' among %s; " HEADER_HINT, self->columns[at].name,
                         self->header);
    if (!self->error[0] && self->on_header)
        self->on_header(self);
}

static void end_data_row(table *self)
{
    /* A field too many or too few shifts the others, so such a row is never guessed at. */
    if (self->fields != self->header_fields)
        table_reject(self, "%zu field%s, but the header has %zu", self->fields,
                     self->fields == 1 ? "" : "s", self->header_fields);
    else
        self->on_row(self);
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
    if (self->titles_passed == self->title_lines) {
        parse(self, bytes, length + ends);
    } else if (ends) { /* A title need not be valid CSV, so the parser never sees it. */
        self->titles_passed += !ends_crlf;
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

static void take_last_row(table *self)
{
    if (!self->error[0] && csv_fini(&self->parser, on_field, on_row_end, self) != 0)
        table_reject(self, "the quote that opens field %zu is never closed", self->fields + 1);
    if (self->row == 0)
        table_reject(self, "missing, for the input is empty, or --skip passes over all of it");
}

void table_end(table *self)
{
    take_last_row(self);
    csv_free(&self->parser);
    for (size_t at = 0; at < self->column_count; at++)
        free(self->columns[at].copy);
}

static bool is_line_end(char byte)
{
    return byte == '\r' || byte == '\n';
}

static void start_afresh(table *self)
{
    csv_free(&self->parser);
    table_begin(self);
    self->row = self->offset = self->titles_passed = 0;
    self->fields = self->row_bytes = 0;
    self->after_cr = false;
    self->header[0] = 0;
    for (size_t at = 0; at < self->column_count; at++)
        self->columns[at].position = 0;
}

size_t table_take_header(table *self, const char *bytes, size_t length, bool is_last)
{
    start_afresh(self);
    if (is_utf16(bytes, length))
        table_reject(self, "it " UTF16_ADVICE);
    size_t used = utf8_mark(bytes, length);
    for (; used < length && self->row == 0 && !self->error[0]; used++)
        table_feed(self, bytes + used, 1);
    if (self->row == 0 && is_last)
        take_last_row(self);
    return self->row == 0 || self->error[0] ? 0 : used;
}

/* A row with quotes ends at the first line end outside them. It goes to libcsv, as does one that is
 * too long or lacks its end. */
static size_t take_any_row(table *self, const char *bytes, size_t length, bool is_last)
{
    size_t end = 0;
    for (bool is_quoted = false; end < length && (is_quoted || !is_line_end(bytes[end])); end++)
        is_quoted ^= bytes[end] == '"';
    const bool ends = end < length;
    if (!ends && !is_last && length <= MAX_ROW_BYTES)
        return 0;
    table_feed(self, bytes, end + ends);
    if (!ends)
        take_last_row(self);
    return self->error[0] ? 0 : end + ends;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

/* Like libcsv, it drops the blanks around the field. */
static void point_at_field(column *wanted, const char *start, const char *end)
{
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    wanted->text = start;
    wanted->length = (size_t)(end - start);
}

/* Sets the top bit of each of the word's bytes that is below `bound`, which is at most 128. */
static uint64_t bytes_below(uint64_t word, unsigned char bound)
{
    return ~(((word & 0x7F * EACH_BYTE) + (0x80u - bound) * EACH_BYTE) | word) & 0x80 * EACH_BYTE;
}

/* Notes where each field of a row without quotes ends, and returns how many it has. It gives 0 for
 * any other row, and may for one that is close to `limit`. Looking at eight bytes at a time spares
 * a branch for each. */
static size_t split_plain_row(const char *at, const char *limit, unsigned char delimiter,
                              const char **ends)
{
    size_t count = 0;
    for (uint64_t word; limit - at >= 8 && count + 8 <= MAX_SPLIT_FIELDS; at += 8) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        uint64_t found = bytes_below(word ^ delimiter * EACH_BYTE, 1) | bytes_below(word, '"' + 1);
        for (; found; found &= found - 1) {
            const char *byte = ends[count] = at + __builtin_ctzll(found) / 8;
            if ((unsigned char)*byte == delimiter)
                count++;
            else if (is_line_end(*byte))
                return count + 1;
            else if (*byte == '"')
                return 0;
        }
    }
    return 0;
}

/* Most rows have no quotes. Those are split where they lie, as libcsv copies each byte. */
size_t table_take_row(table *self, const char *bytes, size_t length, bool is_last)
{
    const char *const limit = bytes + (length < MAX_ROW_BYTES ? length : MAX_ROW_BYTES);
    const char *ends[MAX_SPLIT_FIELDS];
    const size_t fields = split_plain_row(bytes, limit, self->delimiter, ends);
    if (fields != self->header_fields || fields < 2) /* one field may be a blank line */
        return take_any_row(self, bytes, length, is_last);
    for (size_t at = 0; at < self->column_count; at++) {
        const size_t field = self->columns[at].position - 1;
        point_at_field(&self->columns[at], field ? ends[field - 1] + 1 : bytes, ends[field]);
    }
    self->on_row(self);
    self->row++;
    const char *end = ends[fields - 1];
    const bool is_crlf = *end == '\r' && end + 1 < limit && end[1] == '\n';
    return self->error[0] ? 0 : (size_t)(end - bytes) + 1 + is_crlf;
}
