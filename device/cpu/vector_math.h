/* Lets gcc call glibc's vector forms of libm, which <math.h> offers only under -ffast-math.
 * clang does the same with -fveclib=libmvec. */
#ifndef RK_DEVICE_CPU_VECTOR_MATH_H
#define RK_DEVICE_CPU_VECTOR_MATH_H

#include <math.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__FAST_MATH__)

#define RK_IMPL_VECTOR __THROW __attribute__((simd("notinbranch")))
#define RK_IMPL_UNARY(name)             \
    double name(double) RK_IMPL_VECTOR; \
    float name##f(float) RK_IMPL_VECTOR;
#define RK_IMPL_BINARY(name)                    \
    double name(double, double) RK_IMPL_VECTOR; \
    float name##f(float, float) RK_IMPL_VECTOR;

__BEGIN_DECLS
RK_IMPL_MAP(RK_IMPL_UNARY, sin, cos, exp, log)
RK_IMPL_BINARY(pow)
#if __GLIBC_PREREQ(2, 35)
RK_IMPL_MAP(RK_IMPL_UNARY, tan, asin, acos, atan, sinh, cosh, tanh, exp2, expm1, log2, log10, log1p,
            cbrt, erf, erfc)
RK_IMPL_MAP(RK_IMPL_BINARY, atan2, hypot)
#endif
__END_DECLS

#endif
#endif
