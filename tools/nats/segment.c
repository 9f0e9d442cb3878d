#include <stdlib.h>
#include <string.h>

#include "worker.h"

/* What tells outputs apart, in the order in which they are sorted. Stored outputs are numbered by
 * that order, so it may never change. */
enum { INPUT, IS_OF_WATERMARK, TIME, KEY, LENGTH, IDENTITY_WORDS };

struct result {
    uint64_t identity[IDENTITY_WORDS];
    char payload[];
};

static struct result *result_at(const struct segment *segment, size_t index)
{
    return (struct result *)(void *)(segment->results + index * segment->result_size);
}

void segment_add_input(struct segment *segment, uint64_t sequence, bool raises_watermark)
{
    segment->first = segment->first ? segment->first : sequence;
    segment->last = sequence;
    segment->has_watermark = raises_watermark;
}

static int grow(struct segment *segment, size_t stride)
{
    const size_t words = (stride + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    const size_t capacity = 2 * segment->capacity + 1;
    segment->result_size = sizeof(struct result) + words * sizeof(uint64_t);
    char *results = reallocarray(segment->results, capacity, segment->result_size);
    if (!results)
        return fail(-ENOMEM, "out of memory for sorting more than %zu outputs", segment->count);
    segment->results = results;
    segment->capacity = capacity;
    return 0;
}

static int keep(rk_nats *worker, const rk_info *info, const char *payload)
{
    struct segment *segment = &worker->segment;
    const uint64_t input = info->tag ? info->tag : segment->has_watermark ? segment->last : 0;
    if (!segment_is_open(segment) || input < segment->first || input > segment->last)
        return fail(-EPROTO, "an output stems from no input or watermark of the partition, so a "
                             "restart could not repeat it; use no other senders, and give actors "
                             "with ticks or expiry tick_ns = RK_FOREVER");
    int status = segment->count < segment->capacity ? 0 : grow(segment, worker->output.stride);
    if (status)
        return status;
    struct result *result = result_at(segment, segment->count++);
    *result = (struct result){ { [INPUT] = input,
                                 [IS_OF_WATERMARK] = !info->tag,
                                 [TIME] = (uint64_t)info->time,
                                 [KEY] = info->key,
                                 [LENGTH] = info->length } };
    memcpy(result->payload, payload, info->length);
    return 0;
}

int segment_collect(rk_nats *worker, bool *emptied)
{
    return output_read_burst(worker, QUEUE_SLOTS, 0, keep, emptied);
}

static int compare_identities(const struct result *left, const struct result *right)
{
    for (int word = 0; word < IDENTITY_WORDS; word++)
        if (left->identity[word] != right->identity[word])
            return left->identity[word] < right->identity[word] ? -1 : 1;
    return 0;
}

/* Outputs of one identity may come from different shards, so their arrival cannot order them. */
static int compare_results(const void *left_result, const void *right_result)
{
    const struct result *left = left_result, *right = right_result;
    const int order = compare_identities(left, right);
    return order ? order : memcmp(left->payload, right->payload, left->identity[LENGTH]);
}

void segment_close(struct segment *segment)
{
    if (segment_is_open(segment) && segment->count)
        qsort(segment->results, segment->count, segment->result_size, compare_results);
    segment->first = 0;
}

static int pass_on_next(rk_nats *worker)
{
    struct segment *segment = &worker->segment;
    const struct result *result = result_at(segment, segment->passed++);
    const rk_info info = { .size = sizeof info,
                           .key = result->identity[KEY],
                           .tag = result->identity[INPUT],
                           .time = (int64_t)result->identity[TIME],
                           .length = result->identity[LENGTH] };
    const bool is_tied = segment->passed < segment->count &&
                         !compare_identities(result, result_at(segment, segment->passed));
    segment->tie = is_tied ? hash_bytes(segment->tie + 1, result->payload, info.length) : 0;
    return output_take(worker, &info, result->payload, segment->tie);
}

int segment_pass_on(rk_nats *worker)
{
    struct segment *segment = &worker->segment;
    int status = 0;
    while (!status && segment->passed < segment->count && output_has_room(&worker->output))
        status = pass_on_next(worker);
    if (segment->passed == segment->count)
        segment->passed = segment->count = 0;
    return status;
}
