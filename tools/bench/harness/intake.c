#include "harness/intake.h"

#include <inttypes.h>

#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/fail.h"

#define PATIENCE_NS INT64_C(60000000000)

extern const rk_module stream_actors;

struct intake open_intake(const char *type, int fd, uint32_t flags, uint64_t count)
{
    struct intake intake = { open_rig(&stream_actors, 1), .count = count };
    rk_actor_opts counting = { sizeof counting, .params = &count, .params_size = sizeof count,
                               .keys = 1 };
    rk_receiver_opts sleeping = { sizeof sleeping, .spin_ns = 1 };
    rk_source_opts reading = { sizeof reading, .flags = flags };
    rk_runtime_stats stats = { sizeof stats };
    rk_actor *actor;
    rk_source *source;
    check_rk(rk_spawn(intake.rig.runtime, type, &counting, &actor));
    check_rk(rk_receiver_open(actor, &sleeping, &intake.verdict));
    pin_to_seat(CLIENT_SEAT); /* which the source's thread inherits */
    check_rk(rk_source_open_fd(actor, fd, &reading, &source));
    check_rk(rk_get_runtime_stats(intake.rig.runtime, &stats));
    if (*stats.notes)
        add_note(stats.notes);
    return intake;
}

int64_t time_intake(const struct intake *intake)
{
    uint64_t right;
    int64_t began = rk_now_ns();
    check_rk(rk_start(intake->rig.runtime));
    check_rk(rk_recv(intake->verdict, &right, sizeof right, NULL, PATIENCE_NS));
    int64_t took = rk_now_ns() - began;
    if (right != intake->count)
        fail("only %" PRIu64 " of %" PRIu64 " records were right", right, intake->count);
    return took;
}
