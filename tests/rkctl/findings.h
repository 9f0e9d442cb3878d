/* Looking at the report of `rkctl doctor --json`. */
#ifndef TESTS_RKCTL_FINDINGS_H
#define TESTS_RKCTL_FINDINGS_H

#include "program.h"

/* The last finding of that name. */
static inline json_t *finding(struct outcome run, const char *name)
{
    json_t *checks = json_at(run.json, "checks");
    for (size_t at = json_array_size(checks); at-- > 0;)
        if (strcmp(text_at(json_array_get(checks, at), "name"), name) == 0)
            return json_array_get(checks, at);
    cr_assert_fail("no check '%s' in:\n%s", name, run.out);
    return NULL;
}

static inline void expect_finding(struct outcome run, const char *name, const char *verdict,
                                  const char *in_summary, const char *in_remedy)
{
    json_t *found = finding(run, name);
    cr_expect_str_eq(text_at(found, "verdict"), verdict, "%s is not '%s' in:\n%s", name, verdict,
                     run.out);
    expect_holds(text_at(found, "summary"), in_summary);
    if (in_remedy)
        expect_holds(text_at(found, "remedy"), in_remedy);
}

static inline json_t *fact(struct outcome run, const char *name, const char *path)
{
    return json_at(json_at(finding(run, name), "facts"), path);
}

#endif
