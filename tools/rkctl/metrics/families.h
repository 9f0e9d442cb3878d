/* Every metric. Dashboards depend on these names, types and labels, so add but never change.
 * docs/metrics.md lists them, and a test holds it to that. */
#ifndef RKCTL_METRICS_FAMILIES_H
#define RKCTL_METRICS_FAMILIES_H

#include "stats/counters.h"

/* clang-format off */
#define FOR_EACH_FAMILY(X) \
    X(exporter_build_info, gauge, "The version of rk that rkctl runs with.") \
    X(exporter_listing_success, gauge, "0 if the folder of stats files could not be listed.") \
    X(runtime_up, gauge, "1 if the runtime's process lives and its stats file is readable.") \
    X(runtime_state, gauge, "1 for the state that the runtime is in.") \
    X(runtime_ready, gauge, "1 if the runtime is ready for work, as for rkctl health.") \
    X(runtime_stats_age_seconds, gauge, "Time since the runtime published its figures.") \
    X(runtime_info, gauge, "Where the runtime runs.") \
    X(runtime_uptime_seconds, gauge, "Time since the runtime was opened.") \
    X(runtime_max_workers, gauge, "The most SIMD workers that the runtime starts.") \
    X(runtime_events_total, counter, "Events of every kind.") \
    X(actor_info, gauge, "The actor's type and back end.") \
    X(actor_state, gauge, "1 for the state that the actor is in.") \
    RK_ACTOR_COUNTERS(X, RK_SKIP_ROW) \
    X(actor_messages_processed_total, counter, "Messages handled without an error.") \
    X(actor_last_error_code, gauge, "The last failure's code, made positive; 0 for none.") \
    X(actor_input_queue_messages, gauge, "Messages that wait for the actor.") \
    X(actor_output_queue_messages, gauge, "Outputs that wait to be read.") \
    X(actor_clock_seconds, gauge, "The event time that the actor has reached.") \
    X(actor_clock_holder_info, gauge, "The input whose watermark the actor's clock waits for.") \
    X(actor_busy_ratio, gauge, "The share of the last second that the busiest shard worked.") \
    X(actor_processing_seconds, histogram, "Time in the handler, for each processed message.") \
    X(actor_latency_seconds, histogram, "Time from a send to this actor's receivers, sampled.") \
    X(actor_stage_mean_seconds, gauge, "Mean time in a stage, over the last second's samples.") \
    X(actor_work_operations_total, counter, "Operations that handlers declared.") \
    X(actor_work_bytes_total, counter, "Memory traffic that handlers declared.") \
    X(actor_achieved_flops, gauge, "Declared operations for each second in handlers.") \
    X(actor_theoretical_flops, gauge, "The single-precision peak of what the actor runs on.") \
    X(actor_compute_efficiency_ratio, gauge, "Achieved over theoretical operations a second.") \
    X(actor_memory_efficiency_ratio, gauge, "Achieved over theoretical memory bandwidth.") \
    X(actor_profiler_enabled, gauge, "1 while the tile profiler is on.") \
    X(actor_tiles_total, counter, "Tiles timed since the profiler was reset.") \
    X(actor_tile_seconds_total, counter, "Time spent in those tiles.") \
    X(actor_tile_elements_total, counter, "Elements of those tiles.") \
    X(actor_tile_operations_total, counter, "Operations of those tiles.") \
    X(actor_tile_min_seconds, gauge, "The fastest of those tiles.") \
    X(actor_tile_max_seconds, gauge, "The slowest of those tiles.") \
    X(link_messages_total, counter, "Messages put into the link.") \
    X(link_queue_messages, gauge, "Messages that wait in the link.") \
    X(link_capacity_messages, gauge, "Messages that the link can hold.") \
    X(kernel_info, gauge, "The kernel that runs the runtime's GPU actors, and its device.") \
    X(kernel_status, gauge, "1 for the status that the kernel has.") \
    X(kernel_launches_total, counter, "Launches of the kernel.") \
    X(kernel_elapsed_seconds, gauge, "How long the latest launch has run, or ran.") \
    X(kernel_blocks, gauge, "Blocks of the latest launch.") \
    X(kernel_threads, gauge, "Threads of the latest launch, in all its blocks.") \
    X(kernel_block_shared_memory_bytes, gauge, "Shared memory of each block.") \
    X(kernel_thread_registers, gauge, "Registers of each thread.") \
    X(kernel_occupancy_ratio, gauge, "Its warps over the most that its multiprocessors hold.") \
    X(kernel_pending_messages, gauge, "Messages that the GPU's actors accepted and have not done.") \
    X(device_info, gauge, "The device's name and back end.") \
    X(device_utilisation_ratio, gauge, "The share of time that the device was in use.") \
    X(device_active_multiprocessors_ratio, gauge, "The share of multiprocessors that are active.") \
    X(device_multiprocessor_active_warps, gauge, "Mean active warps of a multiprocessor.") \
    X(device_multiprocessor_max_warps, gauge, "Warps that a multiprocessor can hold.") \
    X(device_clock_hertz, gauge, "The device's clock.") \
    X(device_max_clock_hertz, gauge, "The device's highest clock.") \
    X(device_power_watts, gauge, "The power drawn, on most GPUs as a one-second average.") \
    X(device_power_limit_watts, gauge, "The power that the device may draw.") \
    X(device_temperature_celsius, gauge, "The device's temperature.") \
    X(device_memory_used_bytes, gauge, "The device's memory that is in use.") \
    X(device_memory_size_bytes, gauge, "The size of the device's memory.") \
    X(device_throttle, gauge, "1 for the reason why the device is slowed, which may be none.")
/* clang-format on */

#define AS_CONSTANT(name, type, help) FAMILY_##name,
enum family { FOR_EACH_FAMILY(AS_CONSTANT) FAMILIES };
#undef AS_CONSTANT

#endif
