/* Variables that are as large as a module, and are none. */
#include <stdint.h>

const uint64_t numbers[4] = { 1, 2, 3, 4 };
const char *const words[4] = { "one", "two", "three", "four" };
