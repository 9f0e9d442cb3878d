/* OpenCL C has most of these itself, but too late for an #if. */
#ifndef RK_DEVICE_OPENCL_LIBC_LIMITS_H
#define RK_DEVICE_OPENCL_LIBC_LIMITS_H

#include <stdint.h>

#define CHAR_BIT __CHAR_BIT__
#define CHAR_MIN ((char)-1 < 0 ? SCHAR_MIN : 0)
#define CHAR_MAX (CHAR_MIN + UCHAR_MAX)
#define SCHAR_MIN INT8_MIN
#define SCHAR_MAX INT8_MAX
#define UCHAR_MAX UINT8_MAX
#define SHRT_MIN INT16_MIN
#define SHRT_MAX INT16_MAX
#define USHRT_MAX UINT16_MAX
#define INT_MIN INT32_MIN
#define INT_MAX INT32_MAX
#define UINT_MAX UINT32_MAX
#define LONG_MIN INT64_MIN
#define LONG_MAX INT64_MAX
#define ULONG_MAX UINT64_MAX
#define LLONG_MIN INT64_MIN
#define LLONG_MAX INT64_MAX
#define ULLONG_MAX UINT64_MAX

#endif
