/* Readings of the CPU, from a made-up /proc and /sys. */
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "monitor/cpu.h"
#include "monitors.h"

static char root[] = "/tmp/rk-machine-XXXXXX";
static struct rk_cpu_probe *probe;
static struct rk_device_identity identity;

static void make_root(void)
{
    cr_assert_not_null(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_root(void)
{
    rk_cpu_probe_close(probe);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(cpu_readings, .init = make_root, .fini = remove_root);

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        cr_assert(mkdir(path, 0700) == 0 || errno == EEXIST);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
}

/* The first call finds the files. */
static struct rk_sample sample_at(int64_t seconds)
{
    struct rk_sample sample;
    if (!probe)
        cr_assert_not_null(probe = rk_cpu_probe_open(root, &identity));
    rk_cpu_probe_sample(probe, seconds * SECOND, &sample);
    return sample;
}

Test(cpu_readings, a_machine_that_tells_nothing_is_unknown_throughout)
{
    put("proc/stat", "intr 1 2 3");
    put("proc/meminfo", "MemTotal: plenty");
    sample_at(1);
    struct rk_sample sample = sample_at(2);
    const double figures[] = { sample.utilisation,   sample.sms_active,  sample.clock_mhz,
                               sample.max_clock_mhz, sample.power_watts, sample.power_limit_watts,
                               sample.temperature_c, sample.memory_used, sample.memory_total };
    for (size_t at = 0; at < COUNT_OF(figures); at++)
        cr_expect(isnan(figures[at]), "figure %zu", at);
    cr_expect_eq(sample.throttle, RK_THROTTLE_UNKNOWN);
    cr_expect_str_eq(identity.name, "CPU");
}

Test(cpu_readings, utilisation_is_the_busy_share_since_the_last_sample)
{
    put("proc/stat", "cpu  1000 0 500 9000 100 0 0 0 0 0\ncpu0 1 1 1 1");
    cr_expect(isnan(sample_at(1).utilisation));
    put("proc/stat", "cpu  1020 5 510 9140 110 5 5 5 20 5");
    cr_expect_eq(sample_at(2).utilisation, 25, "guests are counted once, and waiting is idle");
    cr_expect(isnan(sample_at(3).utilisation), "no tick has passed");
    put("proc/stat", "cpu  1020 5 510 9240 110 5 5 5 20 5");
    cr_expect_eq(sample_at(4).utilisation, 0);
    put("proc/stat", "cpu  1040 5 510 9240 100 5 5 5 20 5");
    cr_expect_eq(sample_at(5).utilisation, 100);
}

Test(cpu_readings, the_name_the_memory_and_the_mean_clock)
{
    put("proc/cpuinfo", "model\t\t: 17\nmodel name\t: Made-up 9000: fast\nmodel name\t: other");
    put("proc/meminfo", "MemTotal:       4000 kB\nMemFree: 1 kB\nMemAvailable:   3000 kB");
    put("sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq", "1000000");
    put("sys/devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq", "3000000");
    put("sys/devices/system/cpu/cpufreq/policy1/scaling_cur_freq", "2000000");
    put("sys/devices/system/cpu/cpufreq/policy1/cpuinfo_max_freq", "5000000");
    put("sys/devices/system/cpu/cpufreq/policy2/scaling_cur_freq", "<unknown>");
    struct rk_sample sample = sample_at(1);
    cr_expect_str_eq(identity.name, "Made-up 9000: fast");
    cr_expect(sample.memory_total == 4096000 && sample.memory_used == 1024000);
    cr_expect(sample.clock_mhz == 1500 && sample.max_clock_mhz == 4000);
}

Test(cpu_readings, power_adds_the_packages_across_a_wrap)
{
    put("sys/class/powercap/intel-rapl:0/name", "package-0");
    put("sys/class/powercap/intel-rapl:0/energy_uj", "990000000");
    put("sys/class/powercap/intel-rapl:0/max_energy_range_uj", "1000000000");
    put("sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw", "125000000");
    put("sys/class/powercap/intel-rapl:0:0/name", "core");
    put("sys/class/powercap/intel-rapl:1/name", "package-1");
    put("sys/class/powercap/intel-rapl:1/energy_uj", "5000000");
    put("sys/class/powercap/intel-rapl:1/constraint_0_power_limit_uw", "100000000");
    cr_expect(isnan(sample_at(1).power_watts));
    put("sys/class/powercap/intel-rapl:0/energy_uj", "90000000");
    put("sys/class/powercap/intel-rapl:1/energy_uj", "65000000");
    struct rk_sample sample = sample_at(3);
    cr_expect(sample.power_watts == 80 && sample.power_limit_watts == 225);
    put("sys/class/powercap/intel-rapl:0/energy_uj", "91000000");
    cr_expect(isnan(sample_at(3000).power_watts), "it may have wrapped any number of times");
    put("sys/class/powercap/intel-rapl:0/energy_uj", "92000000");
    put("sys/class/powercap/intel-rapl:1/energy_uj", "");
    cr_expect(isnan(sample_at(3001).power_watts), "half of the packages is not the machine");
}

Test(cpu_readings, the_temperature_is_the_hottest_cpus_and_no_disks)
{
    put("sys/class/hwmon/hwmon0/name", "nvme");
    put("sys/class/hwmon/hwmon0/temp1_input", "90000");
    put("sys/class/thermal/thermal_zone0/type", "acpitz");
    put("sys/class/thermal/thermal_zone0/temp", "95000");
    put("sys/class/thermal/thermal_zone1/type", "cpu-thermal");
    put("sys/class/thermal/thermal_zone1/temp", "-4500");
    cr_expect_eq(sample_at(1).temperature_c, -4.5);

    rk_cpu_probe_close(probe);
    probe = NULL;
    put("sys/class/hwmon/hwmon1/name", "k10temp");
    put("sys/class/hwmon/hwmon1/temp1_input", "61500");
    put("sys/class/hwmon/hwmon2/name", "k10temp");
    put("sys/class/hwmon/hwmon2/temp1_input", "55000");
    cr_expect_eq(sample_at(1).temperature_c, 61.5);
}

Test(cpu_readings, it_throttles_while_its_count_of_events_rises)
{
    put("sys/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count", "7");
    put("sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count", "3");
    cr_expect_eq(sample_at(1).throttle, RK_THROTTLE_UNKNOWN);
    cr_expect_eq(sample_at(2).throttle, RK_THROTTLE_NONE);
    put("sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count", "4");
    cr_expect_eq(sample_at(3).throttle, RK_THROTTLE_THERMAL);
    cr_expect_eq(sample_at(4).throttle, RK_THROTTLE_NONE);
}
