/* Text for terminals and for JSON. Names are users' bytes: any of them may be in one. */
#ifndef RKCTL_TEXT_H
#define RKCTL_TEXT_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

/* Ends the program if an allocation has failed. */
void *must_have(void *allocated);

char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A copy with \xNN for each byte that the terminal would not simply show. The caller frees it. */
char *terminal_text(const char *text);

/* The same in every locale, and never the same for two texts. It keeps newlines. */
char *distinct_text(const char *text);

/* The columns that a result of terminal_text() takes. */
size_t terminal_width(const char *text);

/* These print one line through terminal_text(); complain() adds "rkctl: " and goes to stderr. */
void print_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Three digits and a unit: "1.25 us", "12.3 M", "4.00 GiB". */
struct figure {
    char text[32];
};
struct figure duration_figure(double ns);
struct figure count_figure(double count);
struct figure bytes_figure(double bytes);

/* U+FFFD stands for each byte that is not UTF-8. NULL and "" are unknown, and so null. */
json_t *json_text(const char *text);

/* Exact: a number up to 2^63 - 1, where jansson's end, and a string of digits above. */
json_t *json_count(uint64_t count);

/* These take `value`, and end the program if memory has run out. */
void json_put(json_t *object, const char *key, json_t *value);
void json_merge(json_t *object, json_t *value);
void json_add(json_t *array, json_t *value);

/* The key is the field's own name. */
#define PUT_COUNT(object, from, field) json_put(object, #field, json_count((from)->field))
#define PUT_TEXT(object, from, field) json_put(object, #field, json_text((from)->field))

/* Prints the document as ASCII, and frees it. */
void print_json(json_t *document);

#endif
