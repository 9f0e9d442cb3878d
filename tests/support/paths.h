/* Finding what was built beside a test, also once the GPU kit has carried it elsewhere. */
#ifndef TESTS_SUPPORT_PATHS_H
#define TESTS_SUPPORT_PATHS_H

#include <criterion/criterion.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct path {
    char text[PATH_MAX];
};

static inline struct path beside_tests(const char *relative)
{
    struct path path = { "" };
    cr_assert_gt(readlink("/proc/self/exe", path.text, sizeof path.text / 2), 0);
    snprintf(strrchr(path.text, '/') + 1, sizeof path.text / 2, "%s", relative);
    return path;
}

#endif
