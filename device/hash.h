/* The hash of a key. */
#ifndef RK_DEVICE_HASH_H
#define RK_DEVICE_HASH_H

#include "base.h"

/* The table uses the upper half and sharding the lower, so a shard's keys do not cluster. */
RK_INLINE uint64_t rk_hash(uint64_t key)
{
    key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return key ^ key >> 32;
}

#endif
