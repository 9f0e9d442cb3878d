#include "monitor/cpu.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/system_files.h"

/* An energy counter takes minutes to wrap, and two wraps cannot be told from one. */
#define LONGEST_POWER_SPAN_NS (60 * RK_SECOND)

/* Of each kind, so that a poll costs a large machine no more than a small one. */
enum { MOST_FOLDERS = 16, PATH_SIZE = 256 };

struct path {
    char text[PATH_SIZE];
};

struct folders {
    size_t count;
    struct path at[MOST_FOLDERS];
};

struct rk_cpu_probe {
    struct path stat, meminfo;
    struct folders policies, packages, sensors, throttles;
    const char *temperature_file;

    /* At the last sample. */
    int64_t sampled_at;
    double busy_ticks, all_ticks, throttle_events;
    double energy_uj[MOST_FOLDERS];
};

/* One that is too long comes out empty, and names no file. */
static struct path join(const char *folder, const char *name)
{
    struct path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= PATH_SIZE)
        *path.text = 0;
    return path;
}

static double number_in(const struct path *folder, const char *name)
{
    return rk_file_number(join(folder->text, name).text);
}

/* Adds the folders that match `pattern`; with a `label`, only those whose file of that name matches
 * `wanted`, and else an even choice of them. */
static void find(struct folders *folders, const char *root, const char *pattern, const char *label,
                 const char *wanted)
{
    glob_t found = { 0 };
    size_t count = glob(join(root, pattern).text, 0, NULL, &found) ? 0 : found.gl_pathc;
    size_t step = label ? 1 : (count + MOST_FOLDERS - 1) / MOST_FOLDERS;
    for (size_t at = 0; at < count && folders->count < MOST_FOLDERS; at += step) {
        char text[64];
        if (label &&
            (!rk_file_text(join(found.gl_pathv[at], label).text, NULL, text, sizeof text) ||
             fnmatch(wanted, text, FNM_EXTMATCH) != 0))
            continue;
        folders->at[folders->count++] = join(found.gl_pathv[at], ".");
    }
    globfree(&found);
}

struct rk_cpu_probe *rk_cpu_probe_open(const char *root, struct rk_device_identity *identity)
{
    *identity = (struct rk_device_identity){ .backend = RK_BACKEND_SIMD };
    if (!rk_file_text(join(root, "proc/cpuinfo").text, "model name", identity->name, RK_NAME_SIZE))
        snprintf(identity->name, sizeof identity->name, "CPU");
    struct rk_cpu_probe *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return NULL;
    cpu->stat = join(root, "proc/stat");
    cpu->meminfo = join(root, "proc/meminfo");
    cpu->busy_ticks = cpu->all_ticks = cpu->throttle_events = NAN;
    find(&cpu->policies, root, "sys/devices/system/cpu/cpufreq/policy*", NULL, NULL);
    find(&cpu->throttles, root, "sys/devices/system/cpu/cpu*/thermal_throttle", NULL, NULL);
    /* AMD's counters go by this name too. */
    find(&cpu->packages, root, "sys/class/powercap/intel-rapl:*", "name", "package-*");
    find(&cpu->sensors, root, "sys/class/hwmon/hwmon*", "name", "@(coretemp|k10temp|zenpower)");
    cpu->temperature_file = cpu->sensors.count ? "temp1_input" : "temp";
    if (!cpu->sensors.count)
        find(&cpu->sensors, root, "sys/class/thermal/thermal_zone*", "type",
             "@(x86_pkg_temp|cpu*|CPU*)");
    return cpu;
}

static double utilisation(struct rk_cpu_probe *cpu)
{
    /* Guests' time follows these, and is part of the first two already. */
    enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, IRQ, SOFT_IRQ, STEAL, FIELDS };
    char line[256];
    if (!rk_file_text(cpu->stat.text, NULL, line, sizeof line) || strncmp(line, "cpu ", 4) != 0)
        return NAN;
    double busy = 0, all = 0;
    char *rest = line + 4;
    for (int field = 0; field < FIELDS; field++) {
        double ticks = (double)strtoull(rest, &rest, 10);
        all += ticks;
        busy += field == IDLE || field == IO_WAIT ? 0 : ticks;
    }
    double more_busy = busy - cpu->busy_ticks, more = all - cpu->all_ticks;
    cpu->busy_ticks = busy;
    cpu->all_ticks = all;
    /* The time spent waiting for I/O can go back. */
    return more > 0 && more_busy >= 0 ? 100 * fmin(more_busy / more, 1) : NAN;
}

/* Over those that tell: a CPU that is offline does not. */
static void read_clocks(const struct folders *policies, struct rk_sample *sample)
{
    double khz = 0, max_khz = 0, count = 0;
    for (size_t at = 0; at < policies->count; at++) {
        double current = number_in(&policies->at[at], "scaling_cur_freq");
        if (current > 0) {
            khz += current;
            max_khz += number_in(&policies->at[at], "cpuinfo_max_freq");
            count++;
        }
    }
    sample->clock_mhz = khz > 0 ? khz / count / 1e3 : NAN;
    sample->max_clock_mhz = max_khz > 0 ? max_khz / count / 1e3 : NAN;
}

/* One package that does not tell makes the sum unknown. */
static void read_power(struct rk_cpu_probe *cpu, int64_t now, struct rk_sample *sample)
{
    double used_uj = 0, limit_uw = 0;
    for (size_t at = 0; at < cpu->packages.count; at++) {
        const struct path *package = &cpu->packages.at[at];
        double energy_uj = number_in(package, "energy_uj");
        used_uj += energy_uj - cpu->energy_uj[at];
        if (energy_uj < cpu->energy_uj[at])
            used_uj += number_in(package, "max_energy_range_uj");
        cpu->energy_uj[at] = energy_uj;
        limit_uw += number_in(package, "constraint_0_power_limit_uw");
    }
    int64_t span_ns = cpu->sampled_at ? now - cpu->sampled_at : 0;
    if (used_uj > 0 && span_ns > 0 && span_ns <= LONGEST_POWER_SPAN_NS)
        sample->power_watts = 1e3 * used_uj / (double)span_ns;
    if (limit_uw > 0)
        sample->power_limit_watts = limit_uw / 1e6;
}

static double hottest(const struct rk_cpu_probe *cpu)
{
    double millidegrees = NAN;
    for (size_t at = 0; at < cpu->sensors.count; at++)
        millidegrees = fmax(millidegrees, number_in(&cpu->sensors.at[at], cpu->temperature_file));
    return millidegrees / 1e3;
}

static rk_throttle throttle(struct rk_cpu_probe *cpu)
{
    double events = cpu->throttles.count ? 0 : NAN, before = cpu->throttle_events;
    for (size_t at = 0; at < cpu->throttles.count; at++)
        events += number_in(&cpu->throttles.at[at], "core_throttle_count") +
                  number_in(&cpu->throttles.at[at], "package_throttle_count");
    cpu->throttle_events = events;
    return events > before    ? RK_THROTTLE_THERMAL
           : events == before ? RK_THROTTLE_NONE
                              : RK_THROTTLE_UNKNOWN;
}

void rk_cpu_probe_sample(struct rk_cpu_probe *cpu, int64_t now, struct rk_sample *sample)
{
    *sample = rk_unknown_sample(now);
    read_power(cpu, now, sample); /* first, while `now` is fresh */
    sample->utilisation = utilisation(cpu);
    read_clocks(&cpu->policies, sample);
    sample->temperature_c = hottest(cpu);
    sample->throttle = throttle(cpu);
    sample->memory_total = 1024 * rk_file_field_number(cpu->meminfo.text, "MemTotal");
    sample->memory_used =
        sample->memory_total - 1024 * rk_file_field_number(cpu->meminfo.text, "MemAvailable");
    cpu->sampled_at = now;
}

void rk_cpu_probe_close(struct rk_cpu_probe *cpu)
{
    free(cpu);
}
