/* OpenCL's abs() is unsigned, and C's is not. Nothing else of <stdlib.h> can run in a kernel. */
#ifndef RK_DEVICE_OPENCL_LIBC_STDLIB_H
#define RK_DEVICE_OPENCL_LIBC_STDLIB_H

#include <stddef.h>

#define abs(value) ((int)(abs)((int)(value)))
#define labs(value) ((long)(abs)((long)(value)))
#define llabs(value) labs(value)

#endif
