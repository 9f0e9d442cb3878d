/* A page of Prometheus's text format. Samples may be added in any order. */
#ifndef RKCTL_METRICS_PAGE_H
#define RKCTL_METRICS_PAGE_H

#include <rk/stats.h>
#include <stdio.h>

#include "families.h"

struct page {
    struct {
        FILE *lines; /* NULL until it has a sample */
        char *text;
        size_t length;
    } families[FAMILIES];
};

/* A page, and the labels of the samples that are added through this. It has room for five names
 * of which every byte is escaped. */
struct series {
    struct page *page;
    char labels[5 * (5 * RK_NAME_SIZE + 32)];
};

/* A copy with one more label. Values that differ in any byte give different labels. */
struct series with_label(const struct series *series, const char *label, const char *value);
struct series with_number(const struct series *series, const char *label, uint64_t value);

void put_count(const struct series *series, enum family family, uint64_t count);
void put_seconds(const struct series *series, enum family family, uint64_t ns);

/* Adds nothing for NAN, which is unknown. */
void put_real(const struct series *series, enum family family, double value);

/* One sample of a set that has a 1 for the current choice. */
void put_choice(const struct series *series, enum family family, const char *label,
                const char *choice, const char *current);

void put_histogram(const struct series *series, enum family family,
                   const rk_histogram_stats *histogram);

/* Ends the page, and returns its text for the caller to free. */
char *page_finish(struct page *page);

#endif
