/* Values in the small text files of /proc and /sys. */
#ifndef RK_BASE_SYSTEM_FILES_H
#define RK_BASE_SYSTEM_FILES_H

#include <stdbool.h>
#include <stddef.h>

/* The first line; or with a `key`, what follows "key:" on the first line that starts so. False, and
 * an empty text, if there is none. */
bool rk_file_text(const char *path, const char *key, char *text, size_t capacity);

/* The whole part of the number that starts such a text, or NAN. */
double rk_file_number(const char *path);
double rk_file_field_number(const char *path, const char *key);

#endif
