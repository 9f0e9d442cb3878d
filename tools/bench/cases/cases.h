/* Each case holds one contest or more. main.c lists them. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

void round_trip_case(void);
void after_stream_case(void);
void one_core_case(void);
void processes_case(void);
void clients_case(void);
void throughput_case(void);
void bursts_case(void);
void host_side_case(void);
void frameworks_case(void);
void pages_case(void);
void keyed_sum_case(void);
void fir_case(void);
void fir_scalar_case(void);
void gemm_case(void);
void array_loops_case(void);
void layers_case(void);
void vad_case(void);
void fft_case(void);
void profiler_off_case(void);
void chain_case(void);
void idle_actors_case(void);
void keys_case(void);
void tick_cost_case(void);
void snapshot_pause_case(void);
void footprint_case(void);
void stream_file_case(void);
void stream_udp_case(void);
void watched_case(void);

void gpu_round_trip_case(void);
void gpu_from_idle_case(void);
void gpu_throughput_case(void);
void gpu_bandwidth_case(void);
void gpu_gemm_case(void);
void gpu_checkpoints_case(void);
void gpu_failover_case(void);
void gpu_probes_case(void);
void gpu_paths_case(void);
void gpu_break_even_case(void);
void gpu_vad_case(void);

#endif
