#ifndef BENCH_BUILD_FOLDER_H
#define BENCH_BUILD_FOLDER_H

#include <limits.h>
#include <stdbool.h>

/* Writes the path of a file in the build folder, or the kit, that this program is in. Returns
 * whether the file is there. */
bool find_in_build(char path[PATH_MAX], const char *folder, const char *name);

#endif
