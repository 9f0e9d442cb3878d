#include "rig.h"

struct layer *layer;

void load_layer(void)
{
    void *library = dlopen(LAYER_PATH, RTLD_NOW);
    cr_assert(library, "%s", dlerror());
    layer = dlsym(library, "opencl_layer");
    cr_assert(layer);
    MUST(setenv("OPENCL_LAYERS", LAYER_PATH, 1));
}

void hide_fine_grained_memory(void)
{
    layer->hidden_sharing = RK_CL_DEVICE_SVM_FINE_GRAIN_BUFFER | RK_CL_DEVICE_SVM_ATOMICS |
                            RK_CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
}

void arm(enum layer_fault fault, int chances)
{
    layer->fault = NO_FAULT;
    layer->strikes = 0;
    layer->chances_left = chances;
    layer->fault = fault;
}
