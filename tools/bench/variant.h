/* Which variant of the kernel this program measures. CMakeLists.txt lists them. */
#ifndef BENCH_VARIANT_H
#define BENCH_VARIANT_H

#include <stdint.h>

struct kernel_variant {
    const char *define; /* or NULL for the default */
    uint64_t pause_ns;  /* after a lone reply; the bare flag gets the same */
};

extern const struct kernel_variant kernel_variant;

#endif
