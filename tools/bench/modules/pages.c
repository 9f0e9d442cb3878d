#include <rk/actor.h>

#include "streams.h"

RK_LANE_ACTOR(echo_pages, rk_none, rk_none, page, page)
{
    *out = *in;
    return 1;
}

RK_MODULE(page_actors, echo_pages);
