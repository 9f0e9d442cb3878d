/* What the host and the peers' kernels share. */
#ifndef BENCH_KERNELS_H
#define BENCH_KERNELS_H

#include <stdint.h>

#define FLAG_STOP UINT64_MAX

/* The fatbin, or NULL in a build without nvcc. */
const void *peer_kernels(void);

#endif
