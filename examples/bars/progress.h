/* A line on a terminal that says how far the feeds have been read. */
#ifndef EXAMPLES_BARS_PROGRESS_H
#define EXAMPLES_BARS_PROGRESS_H

#include "feed.h"

/* As rk_streams_wait() without a timeout. It clears the line before it returns. */
int wait_with_progress(rk_runtime *runtime, const feed *feeds, size_t count);

#endif
