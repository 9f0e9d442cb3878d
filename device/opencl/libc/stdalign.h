/* <stdalign.h> for OpenCL C. */
#ifndef RK_DEVICE_OPENCL_LIBC_STDALIGN_H
#define RK_DEVICE_OPENCL_LIBC_STDALIGN_H

#define alignas _Alignas
#define alignof _Alignof

#endif
