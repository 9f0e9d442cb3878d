/* Unlike the rest of the host code, this file is compiled once for each variant. */
#include "variant.h"

#include <stddef.h>

#ifndef BENCH_VARIANT
#define BENCH_VARIANT NULL
#endif

#ifndef RK_BET_PAUSE_NS
#define RK_BET_PAUSE_NS 0
#endif

const struct kernel_variant kernel_variant = { BENCH_VARIANT, RK_BET_PAUSE_NS };
