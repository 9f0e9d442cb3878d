/* An actor's statistics as one line, for a program's own log. */
#include <inttypes.h>
#include <rk/stats.h>
#include <stdio.h>
#include <string.h>

static void describe_latency(const rk_latency *latency, char *text, size_t capacity)
{
    if (latency->samples == 0)
        snprintf(text, capacity, "unknown");
    else
        snprintf(text, capacity, "p50 %.2f us, p99 %.2f us, max %.2f us",
                 (double)latency->p50_ns / 1e3, (double)latency->p99_ns / 1e3,
                 (double)latency->max_ns / 1e3);
}

void rk_actor_summary(const rk_actor_stats *stats, char *text, size_t capacity)
{
    if (capacity == 0)
        return;
    rk_actor_stats known = { 0 }; /* the caller's struct may be an older, shorter one */
    memcpy(&known, stats, stats->size && stats->size < sizeof known ? stats->size : sizeof known);

    char latency[128];
    describe_latency(&known.latency, latency, sizeof latency);
    snprintf(text, capacity,
             "%.*s (%s, %s): %" PRIu64 " processed, %.0f/s, %" PRIu64 " dropped, %" PRIu64
             " failed, queued %" PRIu32 " in and %" PRIu32 " out, latency %s",
             RK_NAME_SIZE - 1, known.name, rk_backend_name(known.backend),
             rk_actor_state_name(known.state), known.block.messages_processed, known.rate,
             known.block.messages_dropped, known.messages_failed, known.block.input_queue_depth,
             known.block.output_queue_depth, latency);

    /* It stays one line whatever the name holds. */
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
}
