/* Arithmetic on the 64-byte telemetry block. */
#include <assert.h>
#include <rk/telemetry.h>

static_assert(sizeof(rk_telemetry) == 64, "the block is one cache line");
static_assert(offsetof(rk_telemetry, input_queue_depth) == 40, "the layout is documented");

void rk_telemetry_reset(rk_telemetry *block)
{
    *block = (rk_telemetry){ .min_latency_us = UINT64_MAX };
}

static void join_all_but_depths(rk_telemetry *block, const rk_telemetry *other)
{
    block->messages_processed += other->messages_processed;
    block->messages_dropped += other->messages_dropped;
    block->total_latency_us += other->total_latency_us;
    if (other->min_latency_us < block->min_latency_us)
        block->min_latency_us = other->min_latency_us;
    if (other->max_latency_us > block->max_latency_us)
        block->max_latency_us = other->max_latency_us;
    if (other->last_error)
        block->last_error = other->last_error;
}

void rk_telemetry_merge(rk_telemetry *block, const rk_telemetry *later)
{
    join_all_but_depths(block, later);
    block->input_queue_depth = later->input_queue_depth;
    block->output_queue_depth = later->output_queue_depth;
}

/* A depth that wrapped would make a swamped actor look idle. */
static uint32_t add_depths(uint32_t one, uint32_t other)
{
    return other > UINT32_MAX - one ? UINT32_MAX : one + other;
}

void rk_telemetry_add(rk_telemetry *block, const rk_telemetry *other)
{
    join_all_but_depths(block, other);
    block->input_queue_depth = add_depths(block->input_queue_depth, other->input_queue_depth);
    block->output_queue_depth = add_depths(block->output_queue_depth, other->output_queue_depth);
}

static double ratio(double dividend, double divisor)
{
    return divisor > 0 ? dividend / divisor : 0;
}

double rk_telemetry_average_us(const rk_telemetry *block)
{
    return ratio((double)block->total_latency_us, (double)block->messages_processed);
}

double rk_telemetry_throughput(const rk_telemetry *block, double seconds)
{
    return ratio((double)block->messages_processed, seconds);
}

double rk_telemetry_drop_rate(const rk_telemetry *block)
{
    double dropped = (double)block->messages_dropped;
    return ratio(dropped, (double)block->messages_processed + dropped);
}
