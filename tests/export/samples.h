/* Getting and reading pages of metrics. */
#ifndef TESTS_EXPORT_SAMPLES_H
#define TESTS_EXPORT_SAMPLES_H

#include <math.h>

#include "child.h"

extern const rk_module export_module;

/* The value of a series, written as on the page; NAN if it is absent. */
double sample(const char *page, const char *series);

#define expect_sample(page, series, value)                                                       \
    cr_expect(fabs(sample(page, series) - (value)) <= 1e-12 * (value), "%s is %.15g, not %.15g", \
              series, sample(page, series), (double)(value))
#define expect_lacks(page, part) cr_expect_null(strstr(page, part), "there is a '%s'", part)

/* What `rkctl metrics` prints, which has no series twice; valid until the next run. */
const char *print_metrics(void);

/* Waits until the stats file shows all that has happened so far. */
void await_publication(const char *name);

struct server {
    struct child child;
    char address[64], url[96];
};

/* `name` may be NULL. */
struct server start_server(const char *listen, const char *name);

/* Sends that many messages one at a time, and takes each reply. */
void exchange(const struct rig *rig, int count, uint64_t message);

#endif
