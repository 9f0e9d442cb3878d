#include "keys.h"

#include <csv.h>
#include <stdio.h>

#include "program.h"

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

bool key_number(const char *text, size_t length, uint64_t *number)
{
    key *entry;
    HASH_FIND(hh, by_text, text, length, entry);
    if (!entry) {
        const uint32_t count = HASH_COUNT(by_text);
        if (count == MAX_KEYS)
            return false;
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

void print_key(uint64_t number)
{
    const key *entry = by_number[number];
    if (needs_quotes(entry))
        csv_fwrite(stdout, entry->text, entry->length);
    else
        fputs(entry->text, stdout);
}
