/* What the tests of the OpenCL engine share. */
#ifndef TESTS_OPENCL_RIG_H
#define TESTS_OPENCL_RIG_H

#include "engine/opencl/api.h"
#include "layer.h"
#include "messages.h"
#include "support/support.h"

extern const rk_module opencl_actors, cuda_actors, cxx_actors, double_actors, global_actors,
    header_actors;

extern struct layer *layer;

/* A suite's init. */
void load_layer(void);

/* Makes the device one that has only coarse-grained shared memory. */
void hide_fine_grained_memory(void);

void arm(enum layer_fault fault, int chances);

/* Runs the body on a device whose kernel persists, and on one where it cannot. */
#define TEST_IN_BOTH_MODES(suite, name) \
    static void suite##_##name(void);   \
    Test(suite, name##_persistent)      \
    {                                   \
        suite##_##name();               \
    }                                   \
    Test(suite, name##_launched)        \
    {                                   \
        hide_fine_grained_memory();     \
        suite##_##name();               \
    }                                   \
    static void suite##_##name(void)

#endif
