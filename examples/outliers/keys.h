/* Numbers each distinct key. rk's keys have 64 bits, and hashing text down to that could give two
 * keys one state. */
#ifndef EXAMPLES_KEYS_H
#define EXAMPLES_KEYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_KEYS = 1000000, MAX_KEYS_MIB = 256 };

/* False if the key is new and would pass MAX_KEYS, or MAX_KEYS_MIB of text. */
bool key_number(const char *text, size_t length, uint64_t *number);

/* Prints the key as a CSV field that a spreadsheet or a terminal takes for text. */
void print_key(uint64_t number);

#endif
