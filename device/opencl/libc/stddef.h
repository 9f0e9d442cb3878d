/* OpenCL C has NULL, size_t and ptrdiff_t itself. */
#ifndef RK_DEVICE_OPENCL_LIBC_STDDEF_H
#define RK_DEVICE_OPENCL_LIBC_STDDEF_H

#define offsetof(Type, member) __builtin_offsetof(Type, member)

#endif
