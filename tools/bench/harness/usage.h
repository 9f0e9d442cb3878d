/* What this process uses. */
#ifndef BENCH_USAGE_H
#define BENCH_USAGE_H

#include <stdint.h>

double resident_mib(void);

/* Sleeps, and returns the percentage of one core that the other threads used meanwhile. */
double load_while_sleeping(int64_t ns);

#endif
