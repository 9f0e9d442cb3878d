/* What this process uses. */
#ifndef BENCH_USAGE_H
#define BENCH_USAGE_H

#include <stdint.h>

double resident_mib(void);

/* Of all threads together. */
int64_t cpu_time_ns(void);

#endif
