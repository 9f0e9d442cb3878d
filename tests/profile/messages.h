#ifndef TESTS_PROFILE_MESSAGES_H
#define TESTS_PROFILE_MESSAGES_H

#include <stdint.h>

/* How long `slow` spends before and after its reduce mark. */
typedef struct {
    uint32_t compute_ns, reduce_ns;
} pace;

typedef struct {
    uint32_t value;
} item;

enum { ROWS = 3, COLUMNS = 50, SLOW_ROW = 2, SLOW_COLUMN = 7 };
enum { SLOW_OPERATIONS = 1000, SLOW_BYTES = 48, QUICK_OPERATIONS = 3, QUICK_BYTES = 8 };

#endif
