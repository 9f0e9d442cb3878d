/* Jansson calls that end the process when memory runs out. */
#ifndef BENCH_JSON_H
#define BENCH_JSON_H

#include <jansson.h>

#include "harness/fail.h"

static inline json_t *made(json_t *value)
{
    if (!value)
        fail("cannot build the report");
    return value;
}

/* Takes the reference. */
static inline void append(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value))
        fail("cannot build the report");
}

#endif
