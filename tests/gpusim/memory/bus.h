/* Mapped host memory as each GPU sees it: through copies that can be stale, and through stores that
 * arrive late and in any order. */
#ifndef GPUSIM_BUS_H
#define GPUSIM_BUS_H

#include "memory/access.h"

/* One scalar each. */
void bus_read(struct warp *warp, uint32_t lane, const struct instruction *in,
              const struct place *place, uint64_t value[2]);
void bus_write(struct warp *warp, uint32_t lane, const struct instruction *in,
               const struct place *place, const uint64_t value[2]);

/* After a load of `address`, takes early copies of what may be loaded next. */
void bus_read_ahead(const struct warp *warp, uint32_t lane, uint64_t address, bool was_fruitless);

void bus_deliver_due(void);
void bus_deliver_known(int device, const struct knowledge *released);
void bus_deliver_all(int device); /* or EVERY_DEVICE */

/* The stores now in flight stay so, until this is called with false. */
void bus_withhold(int device, bool withhold);

/* After a fault, each store in flight may or may not arrive. */
void bus_lose_some(int device);

/* Reads an aligned 16 bytes at one moment. A sanitizer sees nothing of it, as of a real GPU. */
typedef uint8_t bus_piece __attribute__((vector_size(16), may_alias));
static inline bus_piece bus_peek(const void *memory)
{
    bus_piece piece = *(const volatile bus_piece *)memory;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return piece;
}

#endif
