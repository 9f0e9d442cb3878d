/* How much memory a load may take. Linux grants more than it has, and kills the taker later. */
#ifndef RKCTL_LOAD_MEMORY_H
#define RKCTL_LOAD_MEMORY_H

#include <stdint.h>

/* The least of: what is available without swapping, half of the machine's, and the limits of the
 * process and of its cgroups. */
uint64_t memory_available(void);

#endif
