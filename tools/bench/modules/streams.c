/* These check the records and their order. Each answers once, when as many have come as its params
 * say, with how many of them were right. */
#include <rk/actor.h>

#include "streams.h"

typedef struct progress {
    uint64_t seen, right;
} progress;

RK_LANE_ACTOR(take_messages, uint64_t, progress, message, uint64_t)
{
    *out = state->right += is_message(in, state->seen);
    return ++state->seen == *params;
}

RK_LANE_ACTOR(take_pages, uint64_t, progress, page, uint64_t)
{
    *out = state->right += is_page(in, state->seen);
    return ++state->seen == *params;
}

RK_LANE_ACTOR(glance_at_pages, uint64_t, progress, page, uint64_t)
{
    *out = state->right += starts_page(in, state->seen);
    return ++state->seen == *params;
}

RK_MODULE(stream_actors, take_messages, take_pages, glance_at_pages);
