/* What differs between C, C++, CUDA and OpenCL C, for code that is compiled as several. */
#ifndef RK_DEVICE_BASE_H
#define RK_DEVICE_BASE_H

#include <assert.h>
#include <errno.h>
#include <rk/base.h>
#include <stdalign.h>
#include <stdbool.h>
#include <string.h>

#ifndef RK_ON_OPENCL /* the build defines it when it makes a module's OpenCL source */
#define RK_ON_OPENCL 0
#endif

#ifdef __CUDACC__
#define RK_ON_GPU 1
#define RK_INLINE static __device__ __forceinline__ __attribute__((unused))
#define RK_FOLDABLE static constexpr __host__ __device__ __attribute__((unused))
#define RK_IMPL_CONSTANT static __device__ const
#else
#define RK_ON_GPU RK_ON_OPENCL
#define RK_INLINE static inline __attribute__((always_inline, unused))
#define RK_FOLDABLE static inline __attribute__((unused))
#define RK_IMPL_CONSTANT static const
#endif

#ifdef __cplusplus
#define RK_ZERO \
    {           \
    }
#else
#define RK_ZERO \
    {           \
        0       \
    }
#endif

#define RK_UNUSED __attribute__((unused))
#define RK_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define RK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define RK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RK_MAX(a, b) ((a) > (b) ? (a) : (b))
#define RK_ROUND_UP(size, unit) (((size) + (unit)-1) / (unit) * (unit))

#endif
