/* A module that compiles, and that rk_open() must refuse. */
#include <rk/actor.h>

RK_LANE_ACTOR(scratchy, rk_none, rk_none, int, int)
{
    *out = *in;
    return 1;
}
RK_TRAITS(scratchy, .scratch = 64);

RK_MODULE(misdeclared_module, scratchy);
