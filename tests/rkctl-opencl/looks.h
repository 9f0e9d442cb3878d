/* What PoCL looks like to the programs that a test starts. */
#ifndef TESTS_RKCTL_OPENCL_LOOKS_H
#define TESTS_RKCTL_OPENCL_LOOKS_H

#include "load/runs.h"

/* opencl/layer.h lists the words. */
static inline void make_it_look(const char *words)
{
    MUST(setenv("OPENCL_LAYERS", LAYER_PATH, 1));
    MUST(setenv("LAYER_LOOKS", words, 1));
    /* A CPU's size of group, so that the program that was compiled for the CPU serves again. */
    MUST(setenv("POCL_MAX_WORK_GROUP_SIZE", "8", 1));
}

static inline void hide_opencl(void)
{
    MUST(setenv("OCL_ICD_VENDORS", stats_path(".").text, 1));
}

#endif
