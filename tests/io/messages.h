/* The messages of actors.c. */
#ifndef TESTS_IO_MESSAGES_H
#define TESTS_IO_MESSAGES_H

#include <stdint.h>

enum { PACKET_BYTES = 24, SHEET_BYTES = 200000 };

typedef struct packet {
    uint8_t bytes[PACKET_BYTES];
} packet;

enum { ON_TIME, LATE };

typedef struct verdict {
    int64_t time, kind;
} verdict;

/* Larger than one read. */
typedef struct sheet {
    uint64_t words[SHEET_BYTES / 8];
} sheet;

#endif
