/* The CPU's clock, as far as Linux tells. */
#ifndef RK_BASE_CPU_CLOCK_H
#define RK_BASE_CPU_CLOCK_H

/* The first CPU's highest; without cpufreq, as in most virtual machines, its nominal one; or NAN.
 * Only the first call reads files. */
double rk_cpu_peak_hz(void);

#endif
