/* Nothing can be printed, so this has only the types. */
#include <stdint.h>
