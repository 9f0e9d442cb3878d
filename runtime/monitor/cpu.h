/* Readings of the machine's CPUs, taken together, from /proc and /sys. */
#ifndef RK_MONITOR_CPU_H
#define RK_MONITOR_CPU_H

#include "monitor/sample.h"

struct rk_cpu_probe;

/* `root` is the folder that holds proc and sys: "" on a real machine. NULL without memory. */
struct rk_cpu_probe *rk_cpu_probe_open(const char *root, struct rk_device_identity *identity);

/* Utilisation, power and throttling are over the time since the last call. */
void rk_cpu_probe_sample(struct rk_cpu_probe *cpu, int64_t now, struct rk_sample *sample);

/* Accepts NULL. */
void rk_cpu_probe_close(struct rk_cpu_probe *cpu);

#endif
