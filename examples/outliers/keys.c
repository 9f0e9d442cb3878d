#include "keys.h"

#include <stdio.h>

#include "program.h"
#include "table.h"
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

void print_key(uint64_t number)
{
    static char field[FIELD_ROOM(MAX_ROW_BYTES)];
    const key *entry = by_number[number];
    fwrite(field, 1, format_field(field, entry->text, entry->length), stdout);
}
