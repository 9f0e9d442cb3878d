/* What a process holds, over time. */
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "soak.h"

/* The allowances are for what the allocator and the stacks keep. They do not grow with the run. */
static const struct {
    const char *name;
    int64_t allowance;
} measures[MEASURES] = {
    [HEAP] = { "bytes of rk's heap", 4 << 10 },        [MAPPED] = { "bytes that rk has mapped", 0 },
    [ON_DEVICE] = { "bytes on the simulated GPU", 0 }, [RESIDENT] = { "resident bytes", 4 << 20 },
    [OPEN_DESCRIPTORS] = { "descriptors", 0 },         [THREADS] = { "threads", 0 }
};

/* The simulator's record of accesses is a cache, which takes minutes to fill. */
enum { SIMULATOR_CACHES = 96 << 20 };

static void *loaded_simulator(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    return driver && dlsym(driver, "gpusim_get_totals") ? driver : NULL;
}

/* A real GPU's figure would include other programs' memory. */
static int64_t bytes_on_simulator(void)
{
    static void *context;
    size_t unused, total;
    void *driver = loaded_simulator();
    if (!driver)
        return 0;
    int (*retain)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
    int (*enter)(void *) = dlsym(driver, "cuCtxSetCurrent");
    int (*ask)(size_t *, size_t *) = dlsym(driver, "cuMemGetInfo_v2");
    if (!retain || !enter || !ask || (!context && (retain(&context, 0) || enter(context))) ||
        ask(&unused, &total))
        fail("cannot ask the simulated GPU for its memory");
    return (int64_t)(total - unused);
}

int64_t cpu_ns(void)
{
    struct timespec used;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used))
        fail("cannot read the CPU time: %m");
    return used.tv_sec * RK_SECOND + used.tv_nsec;
}

static int64_t count_entries(const char *path)
{
    int64_t count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        fail("cannot list %s: %m", path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    (void)closedir(folder); /* only read */
    return count;
}

static int64_t resident_bytes(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        fail("cannot read /proc/self/statm: %m");
    const char *second = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    (void)fclose(file);
    if (!second)
        fail("/proc/self/statm has no second field");
    return strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}

void sample_usage(struct usage *usage)
{
    if (usage->count == MOST_SAMPLES) {
        for (size_t at = 1; at < MOST_SAMPLES / 2; at++)
            memcpy(usage->samples[at], usage->samples[2 * at], sizeof *usage->samples);
        usage->count /= 2;
        usage->halvings++;
    }
    if (usage->offered++ % ((size_t)1 << usage->halvings))
        return;
    int64_t *sample = usage->samples[usage->count++];
    sample[HEAP] = heap_of_rk;
    sample[MAPPED] = mapped_by_rk;
    sample[ON_DEVICE] = bytes_on_simulator();
    sample[RESIDENT] = resident_bytes();
    sample[OPEN_DESCRIPTORS] = count_entries("/proc/self/fd");
    sample[THREADS] = count_entries("/proc/self/task");
}

static int64_t extreme(const struct usage *usage, int measure, size_t quarter, bool greatest)
{
    size_t first = usage->count * quarter / 4, end = usage->count * (quarter + 1) / 4;
    int64_t found = usage->samples[first][measure];
    for (size_t at = first; at < end; at++)
        if ((usage->samples[at][measure] > found) == greatest)
            found = usage->samples[at][measure];
    return found;
}

/* The first quarter is for warming up. What a request holds for a moment may be in any sample, so
 * growth is when the last quarter never comes down to the second's peak. */
void judge_usage(const struct usage *usage, const char *whose)
{
    printf("%s, from the second quarter's peak to the last quarter's low:\n", whose);
    for (int measure = 0; measure < MEASURES; measure++) {
        long long before = extreme(usage, measure, 1, true);
        long long after = extreme(usage, measure, 3, false);
        int64_t caches = measure == RESIDENT && loaded_simulator() ? SIMULATOR_CACHES : 0;
        if (after > before + measures[measure].allowance + caches)
            fail("%s grew from %lld to %lld %s", whose, before, after, measures[measure].name);
        if (before || after)
            printf("  %lld to %lld %s\n", before, after, measures[measure].name);
    }
}
