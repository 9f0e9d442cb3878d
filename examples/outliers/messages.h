/* Types shared by the statistics actor and the program that feeds it. */
#ifndef EXAMPLES_OUTLIERS_MESSAGES_H
#define EXAMPLES_OUTLIERS_MESSAGES_H

#include <stdint.h>

/* The difference between two values must fit a double. */
#define MAX_VALUE 1e300

typedef struct thresholds {
    double sigma;
    uint64_t warmup;
} thresholds;

typedef struct reading {
    uint64_t row;
    double value;
} reading;

/* The mean and the deviation are those of the key's earlier rows. */
typedef struct outlier {
    uint64_t row;
    double value, mean, stddev, z;
} outlier;

#endif
