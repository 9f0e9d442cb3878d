#include <rk/layers.h>

RK_NETWORK(network, RK_DENSE(fc1, 64, 128), RK_DENSE(fc2, 128, 10));

typedef struct {
    float x[64];
} features;

typedef struct {
    float y[10];
} scores;

typedef struct {
    float hidden[128];
} work;

RK_NETWORK_ACTOR(mlp, network, rk_none, features, scores)
{
    work *w = rk_scratch(work);
    rk_dense(params->fc1, in->x, w->hidden, RK_RELU);
    rk_dense(params->fc2, w->hidden, out->y, RK_LINEAR);
    return 1;
}
RK_TRAITS(mlp, .scratch = sizeof(work));

/* It does next to no work, so it shows the cost of moving messages. */
typedef struct {
    float y[8];
} small;

RK_LANE_ACTOR(twice, rk_none, rk_none, small, small)
{
    for (int at = 0; at < 8; at++)
        out->y[at] = 2 * in->y[at];
    return 1;
}

RK_MODULE(benchmark, mlp, twice);
