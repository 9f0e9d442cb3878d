#include "progress.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define PERIOD_NS (200 * RK_MS)
#define CLEAR_LINE "\r\033[K"

static void show(const feed *feeds, size_t count)
{
    uint64_t done = 0, size = 0;
    bool knows_size = true;
    for (size_t at = 0; at < count; at++) {
        done += atomic_load_explicit(&feeds[at].done, memory_order_relaxed); /* only shown */
        size += feeds[at].size;
        knows_size &= feeds[at].is_file;
    }
    fprintf(stderr, CLEAR_LINE "%.1f MB read", (double)done / 1e6);
    if (knows_size)
        fprintf(stderr, " of %.1f (%.0f%%)", (double)size / 1e6, 100 * (double)done / (double)size);
    (void)fflush(stderr); /* there is nowhere to report a failure */
}

int wait_with_progress(rk_runtime *runtime, const feed *feeds, size_t count)
{
    if (!isatty(STDERR_FILENO))
        return rk_streams_wait(runtime, RK_FOREVER);
    int status;
    while ((status = rk_streams_wait(runtime, PERIOD_NS)) == -ETIMEDOUT)
        show(feeds, count);
    fputs(CLEAR_LINE, stderr);
    (void)fflush(stderr); /* likewise */
    return status;
}
