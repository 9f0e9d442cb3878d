/* Where an actor's time goes: its stages, its tiles, and the journeys of sampled messages. */
#ifndef RK_PROFILE_H
#define RK_PROFILE_H

#include "base.h"
#include "tile_level.h"

/* The mean times of the sampled messages of about the last second, and what handlers declared
 * through rk_count_work(). What is unknown is NAN. */
typedef struct rk_pipeline_stats {
    size_t size;
    uint64_t samples;
    double input_ns;   /* from the send, or from the actor before, to the start of its batch */
    double compute_ns; /* its batch, but for the next */
    double reduce_ns;  /* from rk_mark_reduce() to the handler's end */
    double output_ns;  /* from there to a receiver; unknown for an actor that has none */
    double total_ns;   /* the sum of those that are known */
    uint64_t operations, bytes;
    double operations_per_second, bytes_per_second; /* over the last second */
    double achieved_flops;    /* operations over the time in handlers, for all its shards at work */
    double theoretical_flops; /* single precision, of the cores or multiprocessors that it has */
    double theoretical_bandwidth;                 /* of the device's memory, in bytes a second */
    double compute_efficiency, memory_efficiency; /* achieved over theoretical, in percent */
} rk_pipeline_stats;

/* Set stats->size first. Any thread may make the calls of this file. */
RK_API int rk_get_pipeline_stats(rk_actor *actor, rk_pipeline_stats *stats);

/* "macro", "midi" or "micro". */
RK_API const char *rk_tile_level_name(rk_tile_level level);

/* The tiles of one level that were stopped while the profiler was on, since its last reset. */
typedef struct rk_tile_stats {
    size_t size;
    uint64_t count; /* the rest is 0 while this is */
    uint64_t total_ns, min_ns, max_ns;
    uint64_t elements, operations;
    uint32_t slowest_row, slowest_column; /* each up to 65,535 */
} rk_tile_stats;

RK_API int rk_get_tile_stats(rk_actor *actor, rk_tile_level level, rk_tile_stats *stats);

/* Each is 0 when its divisor is. Intensity is operations / (4 * elements), and efficiency is in
 * percent of the given peak. */
RK_API double rk_tile_gflops(const rk_tile_stats *stats);
RK_API double rk_tile_intensity(const rk_tile_stats *stats);
RK_API double rk_tile_efficiency(const rk_tile_stats *stats, double peak_gflops);

typedef enum rk_profiler_action {
    RK_PROFILER_OFF,  /* as it starts; the figures stay */
    RK_PROFILER_ON,   /* handlers' tiles are timed */
    RK_PROFILER_RESET /* forgets the figures, and leaves it on or off */
} rk_profiler_action;

/* Takes effect between two batches, like a change to the graph. */
RK_API int rk_profile(rk_actor *actor, rk_profiler_action action);

typedef enum rk_span_kind {
    RK_SPAN_HANDLED, /* the actor handled the batch that held the message */
    RK_SPAN_RECEIVED /* a receiver of the actor took an output of it; the three times are one */
} rk_span_kind;

/* One step of a sampled message. Times are on the clock of rk_now_ns(). A GPU's are brought onto
 * it, so they may be off by about half its shortest round trip. */
typedef struct rk_span {
    size_t size;
    uint64_t number; /* counts the runtime's spans from 1; a gap stands for some that were missed */
    rk_span_kind kind;
    rk_backend backend;
    uint32_t actor; /* its index in the same copy of the statistics */
    uint32_t shard;
    int64_t sent_ns; /* the same in every span of one message */
    int64_t began_ns;
    int64_t reduce_began_ns; /* ended_ns if there was no reduce stage */
    int64_t ended_ns;
} rk_span;

#endif
