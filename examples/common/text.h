/* Prints text that came from a user's file, so that a terminal shows it and does not obey it. */
#ifndef EXAMPLES_TEXT_H
#define EXAMPLES_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/* Each byte of a control character, other than a tab or a line feed, becomes \xHH. So does a
 * backslash before an x, so that different texts never look the same. */
void print_text(FILE *file, const char *text, size_t length);

enum { LONGEST_ESCAPE = 4 };
#define FIELD_ROOM(length) (LONGEST_ESCAPE * (length) + 3)

/* Writes the text in that way as a CSV field, which a spreadsheet takes for text too, and returns
 * its length. `text` has a terminating zero, and `field` has FIELD_ROOM(length) bytes. */
size_t format_field(char *field, const char *text, size_t length);

#endif
