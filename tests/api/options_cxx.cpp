#include <rk/rk.h>

extern "C" int spawn_from_cxx(rk_runtime *runtime, rk_actor_stats *found)
{
    rk_actor *actor = nullptr;
    auto stats = RK_INIT(rk_actor_stats);
    int status =
        rk_spawn(runtime, "recount", RK_OPTS(rk_actor_opts, .name = "named", .shards = 2), &actor);
    if (status == 0)
        status = rk_get_actor_stats(actor, &stats);
    *found = stats;
    return status;
}
