/* A handler that outlasts every deadline. It does end by itself, so a real GPU is safe. */
#include "support/numbers.h"

#define DEADLINE (2 * SECOND)

Test(stuck, a_handler_shows_as_a_stall_and_close_gives_up_at_its_deadline)
{
    struct rig rig =
        open_rig(&number_module, "dawdle", &(struct rig_opts){ .runtime.deadline_ns = DEADLINE });
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    rk_stats *file;
    send_delay(rig.sender, 20 * SECOND);
    WAIT_UNTIL(runtime_stats(rig.runtime).state == RK_STALLED);
    MUST_EQUAL(actor_stats(rig.actor).block.input_queue_depth, 1);

    int64_t began = rk_now_ns();
    MUST_FAIL(rk_close(rig.runtime), -ETIMEDOUT, "handler");
    cr_assert_geq(rk_now_ns() - began, DEADLINE);
    MUST_EQUAL(rk_stats_read(stats.name, &file), -ENOENT);
}

/* Once it returns, the handler must find everything that it writes to still there. */
Test(stuck, a_handler_that_returns_after_close_does_no_harm)
{
    const int64_t delay = 3 * DEADLINE;
    struct rig rig =
        open_rig(&number_module, "dawdle", &(struct rig_opts){ .runtime.deadline_ns = DEADLINE });
    int64_t began = rk_now_ns();
    send_delay(rig.sender, delay);
    MUST_EQUAL(rk_close(rig.runtime), -ETIMEDOUT);
    sleep_ns(began + delay + SECOND / 4 - rk_now_ns());

    rig = open_rig(&number_module, "recount", NULL);
    echo_numbers(&rig, 0, 5);
    finish_rig(&rig);
}
