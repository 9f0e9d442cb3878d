/* The memory that kernels can reach. A GPU address is also the host's pointer to the same bytes. */
#ifndef GPUMODEL_SPACES_H
#define GPUMODEL_SPACES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum space { NOWHERE, SHARED, LOCAL, DEVICE, HOST };

/* NOWHERE, DEVICE or HOST. */
enum space space_of(uint64_t address);

uint64_t allocate_on_device(size_t bytes);
void free_on_device(void);
void pin(void *start, size_t bytes);
void unpin(void *start);

/* The same in every run, unlike the address. */
uint64_t device_offset(uint64_t address);

/* A store to device memory takes effect at once for its own block, and L2_STORE cycles later for
 * the others. Call this before changing the word. */
void delay_store(const uint32_t *word, uint32_t block);

/* What the block sees in the word. It sets `is_stale` if that is not the newest value. */
uint32_t visible_word(const uint32_t *word, uint32_t block, bool *is_stale);

#endif
