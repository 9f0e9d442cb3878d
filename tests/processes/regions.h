/* The parts of its rings that a client can write. */
#ifndef PROCESSES_REGIONS_H
#define PROCESSES_REGIONS_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What /proc/PID/maps calls them. */
#define SHARED_RINGS "/memfd:rk "

enum { MOST_REGIONS = 32 };

/* Of a ring's first record. */
#define FIRST_POSITION (UINT64_C(0) - 256)

struct region {
    uint64_t *words;
    size_t count;
};

/* Returns how many this process has. */
static inline size_t find_regions(struct region regions[MOST_REGIONS])
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512], *rest;
    size_t count = 0;
    if (!maps)
        return 0;
    while (count < MOST_REGIONS && fgets(line, sizeof line, maps)) {
        if (!strstr(line, " rw-s ") || !strstr(line, SHARED_RINGS))
            continue;
        const uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);
        regions[count++] = (struct region){ (uint64_t *)start, (end - start) / sizeof(uint64_t) };
    }
    fclose(maps);
    return count;
}

#endif
