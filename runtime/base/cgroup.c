/* The CPU quota of a container. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/machine.h"

/* Reads up to two numbers. "max", -1 and a missing file all leave no positive one. */
static void read_numbers(const char *folder, const char *name, long long *first, long long *second)
{
    char path[PATH_MAX + 32], line[64], *end;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(line, sizeof line, file)) {
        *first = strtoll(line, &end, 10);
        if (second)
            *second = strtoll(end, NULL, 10);
    }
    fclose(file);
}

static uint32_t quota_of(const char *folder, bool version2)
{
    long long quota = 0, period = 0;
    if (version2) {
        read_numbers(folder, "cpu.max", &quota, &period);
    } else {
        read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
        read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
    }
    return quota > 0 && period > 0 ? (uint32_t)((quota - 1) / period + 1) : 0;
}

static bool controls_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (!strcmp(name, "cpu"))
            return true;
    return false;
}

uint32_t rk_cgroup_cpus(const char *membership, const char *root)
{
    char line[PATH_MAX], folder[PATH_MAX];
    uint32_t tightest = 0;
    FILE *file = fopen(membership, "re");
    if (!file)
        return 0;
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        bool version2 = group && !*controllers;
        if (!group || (!version2 && !controls_cpu(controllers)))
            continue;
        /* Any ancestor may set the limit, and a container may see only the root. */
        for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
            *cut = '\0';
            snprintf(folder, sizeof folder, "%s%s%s", root, version2 ? "" : "/cpu", group);
            uint32_t quota = quota_of(folder, version2);
            if (quota && (!tightest || quota < tightest))
                tightest = quota;
        }
    }
    fclose(file);
    return tightest;
}
