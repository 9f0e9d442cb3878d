/* Compiled twice, like a module of actors: nvcc makes the fatbin, and the C compiler embeds it. */
#ifdef __CUDACC__
#include "gpu/kernels.cuh"
#include "gpu/probes.cuh"
#else
#include "gpu/kernels.h"

#include <stddef.h>

#ifdef RK_FATBIN
__asm__(".pushsection .rodata\n.balign 16\npeer_fatbin:\n.incbin \"" RK_FATBIN "\"\n.popsection");
extern const unsigned char peer_fatbin[] __attribute__((visibility("hidden")));
#else
#define peer_fatbin NULL
#endif

const void *peer_kernels(void)
{
    return peer_fatbin;
}
#endif
