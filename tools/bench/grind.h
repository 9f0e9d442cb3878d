/* The handlers of the break-even case, whose work is a parameter. */
#ifndef BENCH_GRIND_H
#define BENCH_GRIND_H

#include <stdint.h>

/* An item of work is a few independent chains of multiply-adds, so that they can overlap. */
enum { GRIND_CHAINS = 4, GRIND_STEPS = 16, GRIND_ITEM_FMAS = GRIND_CHAINS * GRIND_STEPS };

/* The host passes 1 for both floats. Every value is then a small whole number, and exact. */
typedef struct grind_params {
    float factor, addend;
    int32_t items;
} grind_params;

/* Keeps the floats below 2^24. */
#define GRIND_SEED_OF(number) ((uint32_t)(number)&0xfffff)

/* The sum over all items and chains of seed + item + chain + GRIND_STEPS, in closed form. */
static inline uint32_t grind_result(uint32_t seed, uint32_t items)
{
    uint32_t first = GRIND_CHAINS * (seed + GRIND_STEPS) + GRIND_CHAINS * (GRIND_CHAINS - 1) / 2;
    return items * first + GRIND_CHAINS * (items * (items - 1) / 2);
}

#endif
