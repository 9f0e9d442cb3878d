/* nvcc compiles this file into the probe kernels, and the C compiler then embeds the result. */
#include "kernels.h"

#if defined(__CUDACC__)

#include "kernels.cuh"

#elif defined(RK_FATBIN)

__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        ".globl probe_fatbin\n"
        ".hidden probe_fatbin\n"
        "probe_fatbin:\n"
        ".incbin \"" RK_FATBIN "\"\n"
        ".popsection");
extern const char probe_fatbin[] __attribute__((visibility("hidden")));

const void *probe_image(void)
{
    return probe_fatbin;
}

#else

const void *probe_image(void)
{
    return 0;
}

#endif
