/* Running rkctl and looking at what it printed. */
#ifndef TESTS_RKCTL_PROGRAM_H
#define TESTS_RKCTL_PROGRAM_H

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

#include "telemetry/stats_fixture.h"

/* Valid until the next run. */
struct outcome {
    int code;
    const char *out, *errors;
    json_t *json; /* NULL unless `out` is one JSON document */
};

struct outcome run_rkctl(const char *const *arguments);
#define rkctl(...) run_rkctl((const char *[]){ __VA_ARGS__, NULL })

/* Follows keys and indices, as in "runtimes.0.name". Fails the test if one is missing. */
json_t *json_at(json_t *value, const char *path);

/* The string there, or "(not a string)". */
const char *text_at(json_t *value, const char *path);

#define expect_holds(text, part) \
    cr_expect_not_null(strstr(text, part), "no '%s' in:\n%s", part, text)

#endif
