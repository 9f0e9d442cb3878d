#include "base/map.h"

#include <stdlib.h>
#include <string.h>

static size_t probe(const struct map *map, uint64_t key)
{
    size_t at = scramble(key) & (map->capacity - 1);
    while (map->used[at] && map->keys[at] != key)
        at = (at + 1) & (map->capacity - 1);
    return at;
}

static void *claim(struct map *map, uint64_t key)
{
    size_t at = probe(map, key);
    map->count += !map->used[at];
    map->used[at] = true;
    map->keys[at] = key;
    return map->values + at * map->value_size;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->count = 0;
    map->capacity = larger(64, 2 * old.capacity);
    map->keys = allocate(map->capacity, sizeof *map->keys);
    map->used = allocate(map->capacity, sizeof *map->used);
    map->values = allocate(map->capacity, map->value_size);
    for (size_t at = 0; at < old.capacity; at++)
        if (old.used[at])
            memcpy(claim(map, old.keys[at]), old.values + at * old.value_size, old.value_size);
    map_clear(&old, NULL);
}

void *map_find(const struct map *map, uint64_t key)
{
    if (map->count == 0)
        return NULL;
    size_t at = probe(map, key);
    return map->used[at] ? map->values + at * map->value_size : NULL;
}

void *map_insert(struct map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    return claim(map, key);
}

void map_clear(struct map *map, void (*dispose)(void *value))
{
    for (size_t at = 0; dispose && at < map->capacity; at++)
        if (map->used[at])
            dispose(map->values + at * map->value_size);
    free(map->keys);
    free(map->used);
    free(map->values);
    *map = (struct map){ .value_size = map->value_size };
}
