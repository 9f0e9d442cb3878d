/* A hash table from 64-bit keys to values of one size. Values move when the table grows. */
#ifndef GPUSIM_MAP_H
#define GPUSIM_MAP_H

#include "base/support.h"

struct map {
    size_t value_size; /* set this, and zero the rest */
    size_t count, capacity;
    uint64_t *keys;
    bool *used;
    char *values;
};

void *map_find(const struct map *map, uint64_t key);

/* Finds the value, or adds a zeroed one. */
void *map_insert(struct map *map, uint64_t key) __attribute__((returns_nonnull));

/* `dispose` may be null. */
void map_clear(struct map *map, void (*dispose)(void *value));

#endif
