#include "base/cpu_clock.h"

#include <math.h>
#include <pthread.h>

#include "base/system_files.h"

static double peak_hz;

static void find_peak(void)
{
    peak_hz = 1e3 * rk_file_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    if (!(peak_hz > 0))
        peak_hz = 1e6 * rk_file_field_number("/proc/cpuinfo", "cpu MHz");
    if (!(peak_hz > 0))
        peak_hz = NAN;
}

double rk_cpu_peak_hz(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_peak);
    return peak_hz;
}
