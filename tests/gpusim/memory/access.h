/* From an address in a kernel to the memory behind it. */
#ifndef GPUSIM_ACCESS_H
#define GPUSIM_ACCESS_H

#include "machine/machine.h"
#include "memory/ranges.h"
#include "ptx/syntax.h"

#include <string.h>

/* The `mode` of ld.global.nc. */
enum { LOAD_NON_COHERENT = 0xff };

/* Threads can race only from PLACE_SHARED on. */
enum place_kind { PLACE_LOCAL, PLACE_CONSTANT, PLACE_SHARED, PLACE_DEVICE, PLACE_HOST };

struct place {
    uint8_t *memory;
    uint64_t key; /* the device address, or one made up for a block's shared memory */
    enum place_kind kind;
};

/* Raises the error that hardware would, and gives false, if the access is not allowed. */
bool locate(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t address,
            unsigned size, bool writes, struct place *place);

enum space take_space(struct syntax *syntax);
enum space space_of(uint64_t generic_address);

/* Where a space lies among generic addresses; 0 if its addresses are generic already. */
uint64_t window_of(enum space space);

static inline void load_scalar(uint64_t value[2], const uint8_t *memory, unsigned size)
{
    uint16_t half;
    uint32_t word;
    switch (size) {
    case 1:
        value[0] = *memory;
        break;
    case 2:
        value[0] = *(uint16_t *)memcpy(&half, memory, sizeof half);
        break;
    case 4:
        value[0] = *(uint32_t *)memcpy(&word, memory, sizeof word);
        break;
    case 8:
        memcpy(value, memory, 8);
        break;
    default:
        memcpy(value, memory, 16);
    }
}

static inline void store_scalar(uint8_t *memory, const uint64_t value[2], unsigned size)
{
    switch (size) {
    case 1:
        *memory = value[0];
        break;
    case 2:
        memcpy(memory, value, 2);
        break;
    case 4:
        memcpy(memory, value, 4);
        break;
    case 8:
        memcpy(memory, value, 8);
        break;
    default:
        memcpy(memory, value, 16);
    }
}

#endif
