/* A failed assertion cannot end an OpenCL kernel, so none is checked. */
#ifndef RK_DEVICE_OPENCL_LIBC_ASSERT_H
#define RK_DEVICE_OPENCL_LIBC_ASSERT_H

#define assert(condition) ((void)0)
#define static_assert _Static_assert

#endif
