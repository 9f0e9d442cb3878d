/* rk-outliers' rule again, with two passes over each key's earlier rows instead of a running sum.
 */
#ifndef TESTS_EXAMPLES_OUTLIERS_REFERENCE_H
#define TESTS_EXAMPLES_OUTLIERS_REFERENCE_H

#include <stddef.h>

typedef struct outlier_rule {
    const char *key, *value;
    double sigma;
    size_t warmup;
} outlier_rule;

typedef struct comparison {
    size_t outliers;
    double largest_error; /* relative */
} comparison;

/* Checks every field of `printed` against the outliers of the comma-separated file at `path`. */
comparison expect_outliers(const char *path, const outlier_rule *rule, const char *printed);

#endif
