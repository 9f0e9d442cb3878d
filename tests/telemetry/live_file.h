/* Reading the stats file of a runtime that a test has open. */
#ifndef TESTS_TELEMETRY_LIVE_FILE_H
#define TESTS_TELEMETRY_LIVE_FILE_H

#include "stats_fixture.h"
#include "support/support.h"

/* A copy whose figures were collected after this call began. */
static inline rk_stats *read_fresh(const char *name)
{
    rk_runtime_stats runtime;
    rk_stats *stats;
    int64_t asked_at = rk_now_ns();
    WAIT_UNTIL(read_figures(name, &runtime, NULL) == 0 && runtime.collected_ns > asked_at);
    MUST(rk_stats_read(name, &stats));
    return stats;
}

#endif
