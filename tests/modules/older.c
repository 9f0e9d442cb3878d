#include <rk/actor.h>

const rk_module older = { .wire_version = RK_WIRE_VERSION - 1, .name = "older" };
