#include "text.h"

#include <inttypes.h>
#include <langinfo.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "commands.h"

void *must_have(void *allocated)
{
    if (!allocated) {
        fputs("rkctl: out of memory\n", stderr);
        exit(RKCTL_PROBLEM);
    }
    return allocated;
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list list)
{
    char *text;
    return must_have(vasprintf(&text, format, list) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *text = format_list(format, list);
    va_end(list);
    return text;
}

/* Returns the length of the UTF-8 character at `text`, or 0 if there is none. libc's decoder would
 * do only in a UTF-8 locale, and JSON is UTF-8 in every locale. */
static size_t decode(const char *text, uint32_t *point)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;
    *point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    *point &= 0x7fu >> length;
    for (size_t at = 1; at < length; at++) {
        if ((bytes[at] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[at] & 0x3f);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point >= least[length] && *point <= 0x10ffff && !surrogate ? length : 0;
}

/* libc calls these printable, but they are invisible, and some reverse the rest of the line. */
static bool steers_layout(uint32_t point)
{
    return point == 0xad || point == 0x61c || (point >= 0x200b && point <= 0x200f) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2060 && point <= 0x206f) ||
           point == 0xfeff;
}

static bool shows_plainly(uint32_t point)
{
    if (point < 0xa0)
        return point >= ' ' && point <= '~';
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 && wcwidth((wchar_t)point) >= 0 &&
           !steers_layout(point);
}

/* A backslash before an x would look like an escape. */
static bool stays_distinct(const char *text, uint32_t point)
{
    if (point < 0xa0)
        return point == '\n' || (point >= ' ' && point <= '~' && strncmp(text, "\\x", 2) != 0);
    return !steers_layout(point);
}

static char *escaped(const char *text, bool for_terminal)
{
    enum { ESCAPE_LENGTH = 4 };
    char *safe = must_have(malloc(ESCAPE_LENGTH * strlen(text) + 1)), *end = safe;
    while (*text) {
        uint32_t point;
        size_t length = decode(text, &point);
        if (length && (for_terminal ? shows_plainly(point) : stays_distinct(text, point))) {
            end = mempcpy(end, text, length);
            text += length;
        } else {
            end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text++);
        }
    }
    *end = '\0';
    return safe;
}

char *terminal_text(const char *text)
{
    return escaped(text, true);
}

char *distinct_text(const char *text)
{
    return escaped(text, false);
}

size_t terminal_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        uint32_t point;
        size_t length = decode(text, &point);
        int columns = length ? wcwidth((wchar_t)point) : -1;
        width += columns < 0 ? 1 : (size_t)columns;
        text += length ? length : 1;
    }
    return width;
}

__attribute__((format(printf, 3, 0))) static void put_line(FILE *out, const char *prefix,
                                                           const char *format, va_list list)
{
    char *line = format_list(format, list), *safe = terminal_text(line);
    fprintf(out, "%s%s\n", prefix, safe);
    free(safe);
    free(line);
}

void print_line(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    put_line(stdout, "", format, list);
    va_end(list);
}

void complain(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    put_line(stderr, "rkctl: ", format, list);
    va_end(list);
}

struct unit {
    const char *name;
    double in_next; /* how many make the next unit; 0 for the last */
};

static struct figure scaled(double value, const struct unit *units)
{
    const struct unit *unit = units;
    for (; unit->in_next && value >= (unit->in_next < 1000 ? unit->in_next : 999.5); unit++)
        value /= unit->in_next;
    int decimals = unit == units || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f%s", decimals, value, unit->name);
    return figure;
}

struct figure duration_figure(double ns)
{
    static const struct unit units[] = { { " ns", 1000 }, { " us", 1000 }, { " ms", 1000 },
                                         { " s", 60 },    { " min", 60 },  { " h", 24 },
                                         { " d", 0 } };
    return scaled(ns, units);
}

struct figure count_figure(double count)
{
    static const struct unit units[] = {
        { "", 1000 }, { " k", 1000 }, { " M", 1000 }, { " G", 0 }
    };
    return scaled(count, units);
}

struct figure bytes_figure(double bytes)
{
    static const struct unit units[] = {
        { " B", 1024 }, { " KiB", 1024 }, { " MiB", 1024 }, { " GiB", 1024 }, { " TiB", 0 }
    };
    return scaled(bytes, units);
}

json_t *json_text(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    if (!text || !*text)
        return json_null();
    char *valid = must_have(malloc(sizeof replacement * strlen(text))), *end = valid;
    while (*text) {
        uint32_t point;
        size_t length = decode(text, &point);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    json_t *string = must_have(json_stringn(valid, (size_t)(end - valid)));
    free(valid);
    return string;
}

json_t *json_count(uint64_t count)
{
    return must_have(count <= INT64_MAX ? json_integer((json_int_t)count)
                                        : json_sprintf("%" PRIu64, count));
}

void json_put(json_t *object, const char *key, json_t *value)
{
    must_have(json_object_set_new(object, key, value) == 0 ? object : NULL);
}

void json_merge(json_t *object, json_t *value)
{
    must_have(json_object_update_new(object, value) == 0 ? object : NULL);
}

void json_add(json_t *array, json_t *value)
{
    must_have(json_array_append_new(array, value) == 0 ? array : NULL);
}

void print_json(json_t *document)
{
    size_t flags = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9);
    char *text = must_have(json_dumps(must_have(document), flags));
    puts(text);
    free(text);
    json_decref(document);
}
