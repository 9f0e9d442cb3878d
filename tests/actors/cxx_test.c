/* A C program drives the module of cxx_actors.cpp. */
#include "support/support.h"

extern const rk_module cxx_module;

static void require_cxx(void)
{
    skip_on_opencl("OpenCL takes no C++ module");
}

TestSuite(cxx, .init = require_cxx);

static const uint32_t quad[4] = { 1, 2, 3, 4 };

static uint32_t next_number(const struct rig *rig)
{
    uint32_t number;
    MUST_EQUAL(receive(rig->receiver, &number, sizeof number).length, sizeof number);
    return number;
}

Test(cxx, a_lane_actor_has_params_state_and_a_hook)
{
    const uint32_t base = 10;
    struct rig rig =
        open_rig(&cxx_module, "digits",
                 &(struct rig_opts){ .actor = { .params = &base, .params_size = sizeof base } });
    for (int round = 0; round < 2; round++) {
        MUST(rk_send(rig.sender, 0, quad, sizeof quad, PATIENCE));
        MUST_EQUAL(next_number(&rig), 1234);
    }
    MUST(rk_sender_close(rig.sender));
    MUST_EQUAL(next_number(&rig), 2468);
    MUST(rk_close(rig.runtime));
}

Test(cxx, a_team_actor_has_traits_and_parallel_loops)
{
    struct rig rig = open_rig(&cxx_module, "shares", NULL);
    MUST(rk_send(rig.sender, 0, quad, sizeof quad, PATIENCE));
    for (size_t at = 0; at < COUNT_OF(quad); at++)
        MUST_EQUAL(next_number(&rig), 10 * quad[at]);
    finish_rig(&rig);
}
