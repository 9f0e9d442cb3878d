#include "harness/build_folder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "harness/fail.h"

bool find_in_build(char path[PATH_MAX], const char *folder, const char *name)
{
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        fail_call("reading /proc/self/exe", errno);
    *strrchr(program, '/') = '\0';
    return snprintf(path, PATH_MAX, "%s/../%s/%s", program, folder, name) < PATH_MAX &&
           access(path, F_OK) == 0;
}
