/* A program's modules share these layouts with whichever librk it finds. So they may change only
 * with RK_WIRE_VERSION, by which rk_open() refuses an older module instead of crashing. */
#include <rk/actor.h>
#include <rk/device/checkpoint.h>
#include <rk/device/doorbell.h>
#include <rk/device/opencl/job.h>
#include <rk/device/plan.h>

#define FIELD(name, field, offset)                           \
    _Static_assert(offsetof(struct name, field) == (offset), \
                   #name "." #field " has moved: raise RK_WIRE_VERSION");
#define SIZE(name, bytes) \
    _Static_assert(sizeof(struct name) == (bytes), #name " has changed: raise RK_WIRE_VERSION");

#include "wire.inc"
