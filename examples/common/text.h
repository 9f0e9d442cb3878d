/* Prints text that came from a user's file, so that a terminal shows it and does not obey it. */
#ifndef EXAMPLES_TEXT_H
#define EXAMPLES_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/* Each byte of a control character, other than a tab or a line feed, becomes \xHH. So does a
 * backslash before an x, so that different texts never look the same. With `in_quotes`, a quote is
 * doubled as CSV requires. */
void print_text(FILE *file, const char *text, size_t length, bool in_quotes);

#endif
