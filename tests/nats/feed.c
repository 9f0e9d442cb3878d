#include "feed.h"

#include "support/payload.h"

struct feed make_feed(uint64_t seed, size_t count)
{
    struct event *events = keep(calloc(count, sizeof *events));
    for (size_t at = 0; at < count; at++) {
        const uint64_t most_delay_ms = random_below(&seed, 4) ? LATENESS_MS : 3 * WINDOW_MS;
        /* Times are whole milliseconds, so that many fall right on a watermark. */
        const int64_t ms = (int64_t)at - (int64_t)random_below(&seed, most_delay_ms);
        events[at].time = SECOND + ms * MILLISECOND;
        events[at].key = random_below(&seed, KEYS);
        events[at].amount = random_below(&seed, 1000000);
    }
    return (struct feed){ events };
}

void publish_feed(struct feed feed, size_t first, size_t end)
{
    for (size_t at = first; at < end; at++) {
        const struct event *event = &feed.events[at];
        const uint64_t payload[] = { event->amount, (uint64_t)event->time };
        if (feed.has_time_in_payload) /* the header is then a wrong time, which must be ignored */
            publish_timed("in.0", payload, sizeof payload, event->key, 1, at + 1 == end);
        else
            publish_timed("in.0", payload, sizeof *payload, event->key, payload[1], at + 1 == end);
    }
}

struct results reference_windows(struct feed feed, size_t end)
{
    const size_t windows = (size_t)(SECOND / WINDOW_NS) + end / WINDOW_MS + 1;
    struct stored *cells = calloc(windows * KEYS, sizeof *cells);
    struct results results = { .outputs = keep(cells) };
    for (size_t at = 0; at < end; at++) {
        const struct event *event = &feed.events[at];
        if (event->time < results.watermark) {
            results.first_late = results.late++ ? results.first_late : at;
            continue;
        }
        const uint64_t window = (uint64_t)(event->time / WINDOW_NS);
        struct stored *cell = &cells[window * KEYS + event->key];
        *cell = (struct stored){ event->key, (window + 1) * WINDOW_NS - 1, cell->count + 1,
                                 cell->sum + event->amount };
        while (results.watermark + WINDOW_NS + LATENESS_MS * MILLISECOND <= event->time)
            results.watermark += WINDOW_NS;
    }
    for (size_t at = 0; at < (size_t)(results.watermark / WINDOW_NS) * KEYS; at++)
        if (cells[at].count)
            results.outputs[results.count++] = cells[at];
    return results;
}

void expect_results(struct results results)
{
    size_t count;
    const struct stored *outputs = read_outputs("OUT", "out.0", &count);
    for (size_t at = 0; at < count && at < results.count; at++) {
        MUST_EQUAL(outputs[at].time, results.outputs[at].time);
        MUST_EQUAL(outputs[at].key, results.outputs[at].key);
        MUST_EQUAL(outputs[at].count, results.outputs[at].count);
        MUST_EQUAL(outputs[at].sum, results.outputs[at].sum);
    }
    MUST_EQUAL(count, results.count);
}
