/* What the host's compiler defines by itself, and holds for a device too. An #if would take each of
 * these for 0, and so choose other code than on the host. */
#ifndef RK_DEVICE_OPENCL_LIBC_PREDEFINED_H
#define RK_DEVICE_OPENCL_LIBC_PREDEFINED_H

#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_PDP_ENDIAN__ 3412
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLOAT_WORD_ORDER__ __BYTE_ORDER__

/* These come with several of glibc's headers. */
#define __LITTLE_ENDIAN __ORDER_LITTLE_ENDIAN__
#define __BIG_ENDIAN __ORDER_BIG_ENDIAN__
#define __BYTE_ORDER __BYTE_ORDER__
#define __WORDSIZE 64

#define __LP64__ 1
#define _LP64 1
#define __CHAR_BIT__ 8
#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 8
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8

/* As clang has them. Attributes such as `packed` often depend on the first. */
#define __GNUC__ 4
#define __GNUC_MINOR__ 2

#endif
