/* OpenCL C defines the other limits itself. */
#ifndef RK_DEVICE_OPENCL_LIBC_LIMITS_H
#define RK_DEVICE_OPENCL_LIBC_LIMITS_H

#define LLONG_MIN LONG_MIN
#define LLONG_MAX LONG_MAX
#define ULLONG_MAX ULONG_MAX

#endif
