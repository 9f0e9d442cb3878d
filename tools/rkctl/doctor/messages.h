/* The doctor's test traffic. The actors and the check that knows their answers share this. */
#ifndef RKCTL_DOCTOR_MESSAGES_H
#define RKCTL_DOCTOR_MESSAGES_H

#include <stdint.h>

/* Notes are of every length up to this, so they take both the short and the long path. */
enum { NOTE_WORDS = 12, SHEET_WORDS = 512 };

typedef struct {
    uint64_t words[NOTE_WORDS];
} note;

typedef struct {
    uint64_t words[SHEET_WORDS];
} sheet;

/* Covers everything that its key has seen, so a lost, doubled or swapped message shows too. */
typedef struct {
    uint64_t sum;
} checksum;

#define CHECKSUM_STEP(sum, word) \
    (((sum) ^ ((sum) >> 29)) * UINT64_C(0x9e3779b97f4a7c15) + (word) + 1)

#endif
