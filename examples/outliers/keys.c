#include "keys.h"

#include <stdio.h>

#include "program.h"
#include "text.h"

#define uthash_fatal(message) fail("no room for another key: %s", message)
#include <uthash.h>

typedef struct key {
    UT_hash_handle hh;
    size_t length;
    uint32_t number;
    char text[];
} key;

static key *by_text;
static key *by_number[MAX_KEYS];
static size_t text_bytes;

bool key_number(const char *text, size_t length, uint64_t *number)
{
    key *entry;
    HASH_FIND(hh, by_text, text, length, entry);
    if (!entry) {
        const uint32_t count = HASH_COUNT(by_text);
        if (count == MAX_KEYS || text_bytes + length > (size_t)MAX_KEYS_MIB << 20)
            return false;
        text_bytes += length;
        entry = calloc(1, sizeof *entry + length + 1);
        if (!entry)
            fail("out of memory for a key of %zu bytes", length);
        entry->length = length;
        entry->number = count;
        memcpy(entry->text, text, length);
        HASH_ADD_KEYPTR(hh, by_text, entry->text, length, entry);
        by_number[count] = entry;
    }
    *number = entry->number;
    return true;
}

/* Readers such as libcsv drop the blanks around a bare field. */
static bool needs_quotes(const key *entry)
{
    return entry->length > 0 &&
           (strcspn(entry->text, ",\"\r\n") != entry->length || strchr(" \t", entry->text[0]) ||
            strchr(" \t", entry->text[entry->length - 1]));
}

/* A spreadsheet runs such a field, unless an apostrophe comes first. Looking past apostrophes gives
 * the keys =1 and '=1 different fields. */
static bool is_formula(const key *entry)
{
    const size_t start = strspn(entry->text, "' \t\n");
    double number;
    return strspn(entry->text + start, "=+-@") > 0 &&
           !parse_number(entry->text, entry->length, &number);
}

void print_key(uint64_t number)
{
    const key *entry = by_number[number];
    const char *quote = needs_quotes(entry) ? "\"" : "";
    printf("%s%s", quote, is_formula(entry) ? "'" : "");
    print_text(stdout, entry->text, entry->length, true);
    fputs(quote, stdout);
}
