#ifndef RK_BASE_CHECKSUM_H
#define RK_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* CRC-32C. `so_far` is 0, or the checksum of the bytes before these. */
uint32_t rk_checksum(uint32_t so_far, const void *bytes, size_t size);

/* The same, as a CPU without an instruction for it gets it. */
uint32_t rk_checksum_by_table(uint32_t so_far, const void *bytes, size_t size);

#endif
