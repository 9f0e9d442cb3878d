/* Turning a module's preprocessed C into OpenCL C that means the same. */
#ifndef RK_ENGINE_OPENCL_SOURCE_H
#define RK_ENGINE_OPENCL_SOURCE_H

#include <stdbool.h>

/* What stands before a name of the module's that OpenCL C has taken for itself. */
#define RK_OPENCL_RENAMED "rk_own_"

/* What stands in the place of a double on a device that has none, so that the compiler says where.
 * Left alone, it would round a constant such as 1e9 to a float, and go on. */
#define RK_OPENCL_NO_DOUBLE "no_double_here"

/* The compiler's reason for refusing a use of a global variable. A device would have a copy of its
 * own, and not see what the program stores in it. */
#define RK_OPENCL_NO_VARIABLE "the device would have its own copy"

/* NULL without memory; free() it. */
char *rk_opencl_translate(const char *source, bool has_doubles);

#endif
