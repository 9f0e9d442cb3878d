/* OpenCL C has bool, true and false as keywords, but an #if needs numbers. */
#ifndef RK_DEVICE_OPENCL_LIBC_STDBOOL_H
#define RK_DEVICE_OPENCL_LIBC_STDBOOL_H

#define true 1
#define false 0

#endif
