#include "feed.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "messages.h"
#include "numbers.h"
#include "program.h"
#include "times.h"

enum { OFFSET_BITS = 56, SHOWN_BYTES = 40 };

static int shown_length(const column *field)
{
    return field->length < SHOWN_BYTES ? (int)field->length : SHOWN_BYTES;
}

static bool reject_field(table *rows, int which, const char *fault)
{
    const column *field = &rows->columns[which];
    table_reject(rows, "'%.*s' in column '%.40s' %s", shown_length(field), field->text, field->name,
                 fault);
    return false;
}

static bool read_key(table *rows, key_text *key)
{
    const column *field = &rows->columns[KEY];
    _Static_assert(MAX_KEY_BYTES == 47, "the message below names the limit");
    if (field->length > MAX_KEY_BYTES)
        return reject_field(rows, KEY, "is too long for a key, which has up to 47 bytes");
    if (memchr(field->text, 0, field->length))
        return reject_field(rows, KEY, "goes on after a zero byte, which a key may not hold");
    *key = (key_text){ 0 };
    memcpy(key->bytes, field->text, field->length);
    return true;
}

/* Each step can be undone, so keys that differ in only one word never share a hash. */
static uint64_t hash_key(const key_text *key)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < sizeof key->words / sizeof *key->words && key->words[at]; at++) {
        hash = (hash ^ key->words[at]) * UINT64_C(0x9e3779b97f4a7c15);
        hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
        hash ^= hash >> 32;
    }
    return hash;
}

static bool reject_time(table *rows)
{
    const column *field = &rows->columns[TIME];
    double number;
    if (read_double(field->text, field->length, &number) && number > 0)
        return reject_field(rows, TIME,
                            "is too large for seconds since 1970; if it counts milliseconds, "
                            "microseconds or nanoseconds, make it seconds, like 1700000000.123");
    return reject_field(rows, TIME,
                        "is not a time " TIME_RANGE "; write it like 2024-01-31T09:30:00.5Z, "
                        "or in seconds since 1970");
}

static bool read_trade(table *rows, trade *made, int64_t *time)
{
    const column *fields = rows->columns;
    if (!read_time(fields[TIME].text, fields[TIME].length, time))
        return reject_time(rows);
    if (!read_double(fields[PRICE].text, fields[PRICE].length, &made->price))
        return reject_field(rows, PRICE, "is not a number; " NUMBER_ADVICE);
    if (!read_exact(fields[SIZE].text, fields[SIZE].length, &made->size_units, &made->size_parts))
        return reject_field(rows, SIZE, "is not a number below 1e18; " NUMBER_ADVICE);
    made->price += 0.0; /* turns -0 into 0, or their order would decide which is the high */
    return read_key(rows, &made->key);
}

/* A spreadsheet saves an empty row as its separators. */
static bool is_empty_row(const feed *self)
{
    const char *at = self->record->bytes, *end = at + self->record->length;
    while (at < end && (*at == (char)self->rows.delimiter || *at == ' ' || *at == '"'))
        at++;
    return at == end || *at == '\r' || *at == '\n';
}

/* These numbers are right as seconds, such as those since midnight, so they are not refused. */
static void warn_of_date(const feed *self, int64_t time)
{
    const column *field = &self->rows.columns[TIME];
    const int64_t seconds = time / RK_SECOND;
    const bool may_be_day_number = seconds >= 25569 && seconds < 73051; /* 1970 to 2099 */
    const bool may_be_digits = seconds >= 19000101 && seconds <= 21491231;
    if ((may_be_day_number || may_be_digits) && !memchr(field->text, '-', field->length))
        note("%s: '%.*s' in column '%.40s' counts as seconds since 1970; if it is %s, save the "
             "column like 2024-01-31 09:30:00",
             self->path, shown_length(field), field->text, field->name,
             may_be_digits ? "a date" : "a spreadsheet's day number");
}

static void take_row(table *rows)
{
    feed *self = rows->context;
    rk_decoding *record = self->record;
    trade *made = record->message;
    if ((!rows->columns[TIME].length && is_empty_row(self)) ||
        !read_trade(rows, made, &record->time))
        return;
    if (!self->has_had_trade)
        warn_of_date(self, record->time);
    made->place = self->number << OFFSET_BITS | record->offset;
    record->time += TIME_BIAS_NS;
    record->key = hash_key(&made->key);
    self->has_trade = self->has_had_trade = true;
}

int feed_decode(void *context, rk_decoding *record)
{
    feed *self = context;
    table *rows = &self->rows;
    self->record = record;
    self->has_trade = false;
    if (record->offset == 0) {
        self->counts_rows = true;
        record->used = table_take_header(rows, record->bytes, record->length, record->is_last);
    } else {
        rows->offset = self->counts_rows ? 0 : record->offset;
        record->used = table_take_row(rows, record->bytes, record->length, record->is_last);
    }
    atomic_store_explicit(&self->done, record->offset + record->used, memory_order_relaxed);
    record->error = rows->error;
    return rows->error[0] ? -EBADMSG : self->has_trade;
}

static void begin_table(table *rows, const arguments *args)
{
    rows->column_count = COLUMNS;
    rows->delimiter = args->delimiter;
    rows->title_lines = args->title_lines;
    for (int at = 0; at < COLUMNS; at++)
        rows->columns[at].name = args->columns[at];
    table_begin(rows);
}

/* Returns the file's first bytes as a string, which lasts until the next call. */
static const char *read_start(const char *path, const char *name, size_t *length)
{
    static char bytes[LONGEST_RECORD + 1];
    const int fd = open_input(path);
    const ssize_t got = pread(fd, bytes, LONGEST_RECORD, 0);
    if (got < 0)
        fail("cannot read %s: %s", name, strerror(errno));
    (void)close(fd); /* it was only read */
    *length = (size_t)got;
    bytes[got] = 0;
    return bytes;
}

static void read_header(feed *self, const char *path)
{
    size_t length;
    const char *bytes = read_start(path, self->path, &length);
    if (!table_take_header(&self->rows, bytes, length, length < LONGEST_RECORD))
        fail("%s: %s", self->path,
             self->rows.error[0] ? self->rows.error : "its first 2 MiB have no header");
}

bool looks_like_feed(const char *path, const arguments *args, const char *own_header)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || access(path, R_OK) != 0)
        return false;
    size_t length;
    const char *bytes = read_start(path, path, &length);
    if (strncmp(bytes, own_header, strlen(own_header)) == 0)
        return false;
    table rows = { 0 }; /* it gets no further than the header */
    begin_table(&rows, args);
    const bool has_columns = table_take_header(&rows, bytes, length, length < LONGEST_RECORD) > 0;
    table_end(&rows);
    return has_columns;
}

void feed_open(feed *self, const arguments *args, size_t number)
{
    const char *path = args->feeds[number];
    const bool is_standard = strcmp(path, "-") == 0;
    struct stat about;
    *self = (feed){ .path = is_standard ? "standard input" : path,
                    .number = number,
                    .rows = { .on_row = take_row, .context = self } };
    begin_table(&self->rows, args);
    if ((is_standard ? fstat(STDIN_FILENO, &about) : stat(path, &about)) != 0)
        fail("cannot open %s: %s", self->path, strerror(errno));
    self->is_file = S_ISREG(about.st_mode);
    if (!self->is_file && args->state)
        fail("--state needs feeds that can be read again, and %s is no regular file", self->path);
    if (!self->is_file)
        return;
    self->size = (uint64_t)about.st_size;
    read_header(self, path);
}

void feed_close(feed *self)
{
    table_end(&self->rows);
    if (self->rows.error[0]) /* a pipe without a byte never reaches the decoder */
        fail("%s: %s", self->path, self->rows.error);
}
