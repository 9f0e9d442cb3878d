/* OpenCL C has these limits itself. Here are those that an #if may ask for. */
#ifndef RK_DEVICE_OPENCL_LIBC_FLOAT_H
#define RK_DEVICE_OPENCL_LIBC_FLOAT_H

#define FLT_RADIX 2
#define FLT_EVAL_METHOD 0
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024

#endif
