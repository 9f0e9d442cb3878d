/* Choosing the instruction set at run time. */
#include "base/error.h"
#include "engine/cpu/simd.h"
#include <math.h>

#if defined(__x86_64__)
static const char *const names[] = { "sse2", "avx2", "avx512" };

/* The same features as the targets in device/cpu/loop.h. */
static enum rk_isa best_isa(void)
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2"))
        return RK_ISA_BASELINE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
        !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq"))
        return RK_ISA_AVX2;
    return RK_ISA_AVX512;
}
#else
#if defined(__aarch64__)
static const char *const names[] = { "neon" };
#else
static const char *const names[] = { "scalar" };
#endif

static enum rk_isa best_isa(void)
{
    return RK_ISA_BASELINE;
}
#endif

int rk_isa_choose(const char *wanted, enum rk_isa *isa, const char **name)
{
    enum rk_isa best = best_isa();
    for (int at = best; at >= 0; at--)
        if (!wanted || !strcmp(wanted, "auto") || !strcmp(wanted, names[at])) {
            *isa = (enum rk_isa)at;
            *name = names[at];
            return 0;
        }
    return rk_fail(-ENOTSUP,
                   "this CPU has no instruction set '%s' (RK_ISA, or the option isa); its best is "
                   "%s and its least %s",
                   wanted, names[best], names[RK_ISA_BASELINE]);
}

/* It assumes two vector units: each does a fused multiply-add a cycle, or
 * without those one multiplies and the other adds. */
double rk_isa_operations_per_cycle(const char *name)
{
    static const struct {
        const char *isa;
        double operations;
    } cores[] = { { "sse2", 8 }, { "avx2", 32 }, { "avx512", 64 }, { "neon", 16 } };
    for (size_t at = 0; at < sizeof cores / sizeof *cores; at++)
        if (!strcmp(name, cores[at].isa))
            return cores[at].operations;
    return NAN;
}
